"""The rest of what single numbers need: more ops, sums as one node, conversion, and modes."""
