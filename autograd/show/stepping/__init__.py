"""Tell backprop step by step, at a prompt or on a page, and explain a gradient by its paths."""
