"""Word vectors: words that keep the same company end up close together.

It reads Python's own documentation, or your text: python demos/word_vectors.py book.txt
"""

import re
import sys
import unicodedata
from collections import Counter
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
from lesson import panels, save

import nn

MOST_WORDS = 100_000  # of a longer text, it reads the start


class Company(nn.Module):
    """Scores a pair of words: did they really stand near each other, or were they picked apart?"""

    def __init__(self, n, size):
        self.word, self.neighbour = nn.Embedding(n, size), nn.Embedding(n, size)
        for table in (self.word, self.neighbour):
            table.weight.data *= 0.1

    def forward(self, pairs):
        return (self.word(pairs[:, 0]) * self.neighbour(pairs[:, 1])).sum(axis=1)


def learn(sentences, size, epochs):
    """A unit vector for each common word, by skip-gram with negative sampling."""
    counts = Counter(word for sentence in sentences for word in sentence)
    ids = {word: i for i, (word, n) in enumerate(counts.most_common(600)) if n >= 5}
    rows = [[ids[word] for word in sentence if word in ids] for sentence in sentences]
    real = np.array(
        [pair for row in rows for gap in (1, 2) for pair in zip(row, row[gap:], strict=False)]
    )
    if len(ids) < 20:
        sys.exit("This text is too short: it needs 20 different words that each appear 5 times.")
    real = np.concatenate([real, real[:, ::-1]])
    fake = [np.c_[real[:, 0], np.random.permutation(real[:, 1])] for _ in range(2)]
    X, y = np.concatenate([real, *fake]), np.repeat([1, 0, 0], len(real))
    model = Company(len(ids), size)
    nn.fit(model, X, y, loss=nn.binary_cross_entropy_with_logits, epochs=epochs, batch_size=2048)
    vectors = model.word.weight.data - model.word.weight.data.mean(axis=0)
    return dict(zip(ids, vectors / np.linalg.norm(vectors, axis=1, keepdims=True), strict=True))


def nearest(vectors, point, leave_out):
    return sorted(set(vectors) - set(leave_out), key=lambda word: -vectors[word] @ point)


def sketch(ax, vectors, words, title):
    """The words, seen from the two directions in which they differ most."""
    points = np.array([vectors[word] for word in words])
    points = points - points.mean(axis=0)
    points = points @ np.linalg.svd(points)[2][:2].T
    ax.scatter(*points.T, s=12)
    for k, (word, point) in enumerate(zip(words, points, strict=True)):
        ax.annotate(word, point, xytext=(3, 4 if k % 2 else -11), textcoords="offset points")
    ax.set(title=title, xticks=[], yticks=[])
    ax.margins(0.2)


# Real text.
text = Path(sys.argv[1]).read_text("utf-8-sig") if sys.argv[1:] else " ".join(topics.values())
text = unicodedata.normalize("NFC", text.lower())  # é is one letter, however it was typed
vectors = learn([re.findall(r"[^\W\d_]+", text)[:MOST_WORDS]], size=24, epochs=6)
PAIRS = [
    ("true", "false"),
    ("left", "right"),
    ("list", "tuple"),
    ("break", "continue"),
    ("try", "finally"),
]
pairs = [] if sys.argv[1:] else PAIRS
shown = [word for pair in pairs for word in pair] or list(vectors)[10:20]
for word in shown:
    print(f"{word:>12}: {', '.join(nearest(vectors, vectors[word], [word])[:5])}")
if ranks := [1 + nearest(vectors, vectors[a], [a]).index(b) for a, b in pairs]:
    print(
        f"The partners in these pairs rank {ranks} as neighbours. By chance: {len(vectors) // 2}.\n"
    )

# Analogies need far more real text than that, so this corpus is generated.
SEXES = [["he", "his", "male"], ["she", "her", "female"]]
ROLES = {
    ("king", "queen"): ["rules", "crown", "throne"],
    ("man", "woman"): ["works", "town", "market"],
    ("boy", "girl"): ["plays", "school", "toys"],
    ("father", "mother"): ["raises", "family", "home"],
}
corpus = [
    [np.random.choice(SEXES[sex]), people[sex], np.random.choice(company)]
    for people, company in ROLES.items()
    for sex in (0, 1) * 1500
]
toy = learn(corpus, size=8, epochs=10)
answer = nearest(toy, toy["king"] - toy["man"] + toy["woman"], ["king", "man", "woman"])[0]
print(f"On a generated corpus, king - man + woman = {answer}. By chance: 1 in {len(toy) - 3}.")

left, right = panels(2)
table = np.array([vectors[word] for word in shown])
left.figure.colorbar(left.imshow(table @ table.T, cmap="RdBu", vmin=-1, vmax=1), label="similarity")
left.set(title="Real text", yticks=range(len(shown)), yticklabels=shown)
left.set_xticks(range(len(shown)), shown, rotation=90)
sketch(right, toy, [word for people in ROLES for word in people], "A generated corpus")
save("word_vectors.png")
