"""Published examples of backprop, labels that try not to be text, and a picture's words."""

import re
from xml.etree import ElementTree

from autograd import Value, dot, total

LABELS = [
    *("<in> <out>", "a<b", "p|q", "{k}", "tail\\", "\\nabla", '"q"', "</script>", "θ₁"),
    *("two\nlines", "a & b &amp;", "]", "$x$", "\\N", "*b* `c` [d](e)", "<!--"),
]


def mazur():
    """Matt Mazur, "A Step by Step Backpropagation Example". Returns the error and the weights."""
    given = {"i1": 0.05, "i2": 0.10, "b1": 0.35, "b2": 0.60}
    i1, i2, b1, b2 = (Value(x, name, requires_grad=False) for name, x in given.items())
    w = [Value(0.15 + 0.05 * k + 0.05 * (k > 3), f"w{k + 1}") for k in range(8)]

    def neuron(name, weights, inputs, bias):
        net = dot(weights, inputs, bias=bias)
        out = net.sigmoid()
        net.label, out.label = f"net_{name}", name
        return out

    h = [neuron("h1", w[0:2], [i1, i2], b1), neuron("h2", w[2:4], [i1, i2], b1)]
    o1, o2 = neuron("o1", w[4:6], h, b2), neuron("o2", w[6:8], h, b2)
    error = total([(0.01 - o1) ** 2, (0.99 - o2) ** 2]) / 2
    error.label = "E"
    return error, w


def labelled(label):
    x = Value(2.0, label)
    return (x * 3 - x) ** 2


def texts(svg):
    found = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return [element.text or "" for element in found]


def pixels(picture):
    return [float(x) * 4 / 3 for x in re.findall(r'="(\d+)pt"', picture.svg)[:2]]
