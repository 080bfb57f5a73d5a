"""A small transformer learns to guess the next letter, and so to invent names.

The names are the public-domain first names of the 1990 US census, from the `names` package.
"""

from pathlib import Path

import numpy as np
from lesson import panels, save

import nn
from autograd import softmax
from autograd.extras import need

LETTERS = ".abcdefghijklmnopqrstuvwxyz"  # "." stands between names
CONTEXT, WIDTH, HEADS = 12, 48, 4

files = [need("names", "demos").FILES[f"first:{sex}"] for sex in ("female", "male")]
names = sorted(
    {line.split()[0].lower() for f in files for line in Path(f).read_text().splitlines()}
)
np.random.shuffle(names)


def examples(names):
    """From the start of each name: some letters, and the letter that follows each of them."""
    text = np.array([LETTERS.index(c) for c in "." + ".".join(names)])
    rows = text[np.flatnonzero(text[:-CONTEXT] == 0)[:, None] + np.arange(CONTEXT + 1)]
    return rows[:, :-1], rows[:, 1:]


class Transformer(nn.Module):
    def __init__(self):
        self.letter, self.place = nn.Embedding(len(LETTERS), WIDTH), nn.Embedding(CONTEXT, WIDTH)
        self.query, self.key, self.value, self.mix = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.norm = nn.LayerNorm(WIDTH)
        self.think = nn.Sequential(nn.LayerNorm(WIDTH), nn.MLP(WIDTH, [3 * WIDTH, WIDTH]))
        self.guess = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, len(LETTERS)))

    def attend(self, x):
        """Each position asks a question, and takes in the earlier positions whose keys fit it."""
        batch, length, _ = x.shape
        q, k, v = (
            layer(x).reshape(batch, length, HEADS, -1).transpose(0, 2, 1, 3)
            for layer in (self.query, self.key, self.value)
        )
        no_peeking = np.triu(np.full((length, length), -np.inf), 1)
        attention = softmax(q @ k.transpose(0, 1, 3, 2) / (WIDTH / HEADS) ** 0.5 + no_peeking)
        return self.mix((attention @ v).transpose(0, 2, 1, 3).reshape(x.shape))

    def forward(self, ids):
        x = self.letter(ids) + self.place(np.arange(ids.shape[1]))
        x = x + self.attend(self.norm(x))
        return self.guess(x + self.think(x))


(X, y), held_out = examples(names[500:]), examples(names[:500])
model, EPOCHS = Transformer(), 16
history = nn.fit(
    model, X, y, loss=nn.cross_entropy, validation=held_out, epochs=EPOCHS, batch_size=32,
    schedule=lambda epoch: 0.005 * (1 - epoch / EPOCHS),
)  # fmt: skip

# The baseline looks at one letter only, and counts what followed it.
counts = np.ones((len(LETTERS), len(LETTERS)))
np.add.at(counts, (X, y), 1)
baseline = nn.cross_entropy(np.log(counts)[held_out[0]], held_out[1])
print(f"Loss on held-out names: {history.val_loss[-1]:.3f}. Counting letter pairs: {baseline:.3f}.")


def invent():
    ids = [0]
    while len(ids) <= CONTEXT and (len(ids) == 1 or ids[-1]):
        ids.append(np.random.choice(len(LETTERS), p=softmax(model.predict([ids])[0, -1] / 0.8)))
    return "".join(LETTERS[i] for i in ids).strip(".")


invented = [name for name in (invent() for _ in range(40)) if name and name not in names]
print(f"{len(invented)} of 40 are new: {', '.join(name.title() for name in invented[:12])}")

left, right = panels(2)
left.axhline(baseline, color="grey", linestyle=":", label="letter pairs")
nn.plot_history(history, ax=left)
right.bar(list(LETTERS), softmax(model.predict([[LETTERS.index(c) for c in ".mar"]])[0, -1]))
right.set(title='The next letter after "mar"', ylabel="chance")
save("generation.png")
