"""Four models whose pictures should show their own parts. Each function gives a loss."""

import numpy as np

import autograd as ag
import nn

MODELS = []  # a graph does not keep its model, whose fields name the boxes


def kept(model):
    MODELS.append(model)
    return model


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def small():
    X, y = normal(5, 4).round(1), np.array([0, 2, 1, 1, 0])
    return nn.cross_entropy(nn.MLP(4, [6, 3], seed=0)(X), y)


def deep():
    blocks = [(nn.Linear(20, 20), nn.BatchNorm(20), ag.tanh) for _ in range(5)]
    model = nn.Sequential(*(layer for block in blocks for layer in block), nn.Linear(20, 3))
    return nn.cross_entropy(kept(model)(normal(32, 20)), np.arange(32) % 3)


class Cell(nn.Module):
    def __init__(self, nin, size):
        self.forget, self.enter, self.offer, self.show = (
            nn.Linear(nin + size, size) for _ in "1234"
        )

    def forward(self, x, h, c):
        both = ag.concatenate([x, h], axis=1)
        c = self.forget(both).sigmoid() * c + self.enter(both).sigmoid() * self.offer(both).tanh()
        return self.show(both).sigmoid() * c.tanh(), c


class LSTM(nn.Module):
    """With `inline`, the cell's ops run in this module's own loop, and no call marks a step."""

    def __init__(self, inline=False):
        self.cell, self.head, self.inline = Cell(3, 10), nn.Linear(10, 1), inline

    def forward(self, X):
        h = c = np.zeros((len(X), 10))
        for t in range(X.shape[1]):
            h, c = (self.cell.forward if self.inline else self.cell)(X[:, t], h, c)
        return self.head(h)


def lstm(inline=False):
    return nn.mse(kept(LSTM(inline))(normal(12, 16, 3)), normal(12))


def cnn():
    model = nn.Sequential(
        nn.Conv2d(1, 4, 3, padding=1, activation="relu"),
        nn.MaxPool2d(),
        nn.Conv2d(4, 8, 3, padding=1, activation="relu"),
        nn.MaxPool2d(),
        nn.Flatten(),
        nn.Linear(32, 10),
    )
    return nn.cross_entropy(kept(model)(normal(12, 1, 8, 8)), np.arange(12) % 10)


class Attention(nn.Module):
    def __init__(self, width):
        self.query, self.key, self.value, self.mix = (nn.Linear(width, width) for _ in "1234")

    def forward(self, x):
        q, k, v = (
            layer(x).reshape(*x.shape[:2], 2, -1).transpose(0, 2, 1, 3)
            for layer in (self.query, self.key, self.value)
        )
        attention = ag.softmax(q @ k.transpose(0, 1, 3, 2) / q.shape[-1] ** 0.5)
        return self.mix((attention @ v).transpose(0, 2, 1, 3).reshape(x.shape))


class Block(nn.Module):
    def __init__(self, width=16):
        self.norm1, self.attention = nn.LayerNorm(width), Attention(width)
        self.norm2, self.think = nn.LayerNorm(width), nn.MLP(width, [32, width])

    def forward(self, x):
        x = x + self.attention(self.norm1(x))
        return x + self.think(self.norm2(x))


def transformer():
    return nn.mse(kept(Block())(ag.Tensor(normal(4, 10, 16), "x")), normal(4, 10, 16) / 2)
