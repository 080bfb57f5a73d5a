"""Formulas: one tree, which can be evaluated, spelled out for one cell, and printed."""
