"""Backprop by hand: one neuron, with every derivative written out, and then checked."""

import math

from lesson import OUT

from autograd import Value, draw, explain, sigmoid

# Setup. One input, the output that we want for it, and two numbers that we may change.
x, target = 1.5, 0.2
w, b = Value(0.8), Value(0.1)

# Feed-forward.
z = w * x + b
out = sigmoid(z)
loss = (out - target) ** 2

# Derivatives, from the loss backward. Each line is: upstream gradient x local derivative.
p = 1 / (1 + math.exp(-(0.8 * x + 0.1)))
d_out = 2 * (p - target)
d_z = d_out * p * (1 - p)
d_w, d_b = d_z * x, d_z * 1

loss.backward()  # does the same, for any expression
print(f"by hand     dloss/dw = {d_w:.6f}   dloss/db = {d_b:.6f}")
print(f"backward()  dloss/dw = {w.grad:.6f}   dloss/db = {b.grad:.6f}\n")
print(explain(loss, w))
draw(loss, local=True).save(OUT / "backprop_by_hand.svg")
found, start = (w.grad, b.grad), loss.data

# Gradient descent: step against the gradient, again and again.
for _ in range(200):
    loss = (sigmoid(w * x + b) - target) ** 2
    w.grad = b.grad = 0  # backward() adds to .grad, so clear it first
    loss.backward()
    w.data -= 1.0 * w.grad
    b.data -= 1.0 * b.grad

print(f"\nThe loss was {start:.4f} untrained, and is {loss.data:.1e} after 200 steps.")
print(f"Saved {OUT / 'backprop_by_hand.svg'}")
