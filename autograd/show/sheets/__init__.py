"""Backprop by hand: worksheets, their marking, and fresh problems."""
