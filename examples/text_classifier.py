"""Classify text as it arrives, with 2^20 hashed words and no learning rate.

The messages are made up: words follow Zipf's law, and each leans a little toward one class.
"""

import zlib
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy import sparse
from scipy.special import expit

import ufo_fast as uf

DIM, MESSAGES, VOCABULARY = 2**20, 10_000, 5000

rng = np.random.default_rng(0)
share, lean = 1 / np.arange(1, VOCABULARY + 1), rng.normal(size=VOCABULARY)
words = rng.choice(VOCABULARY, (MESSAGES, 15), p=share / share.sum())
texts = [" ".join(f"word{word}" for word in message) for message in words.tolist()]
scores = lean[words].sum(axis=1)
labels = rng.random(MESSAGES) < expit(scores - np.median(scores))


def columns(text):
    """One for each word. A word that comes twice counts twice."""
    return [zlib.crc32(word.encode()) % DIM for word in text.split()]


rows = [columns(text) for text in texts]
starts = np.cumsum([0, *map(len, rows)])
X = sparse.csr_array((np.ones(starts[-1]), np.concatenate(rows), starts), shape=(MESSAGES, DIM))
learner = uf.AutoErfi(DIM)
curves = {"AutoErfi, nothing to set": learner.run(uf.losses.Logistic(X, labels)).losses}

# In a service, one message at a time: predict, and learn once the label is known.
where = columns("word3 word17 word3")
chance = expit(learner.predict(where).sum())
learner.update(np.full(len(where), chance - 1), indices=where)


def gradient_descent(rate):
    weights, losses = np.zeros(DIM), []
    for where, label in zip(rows, labels, strict=True):
        score = weights[where].sum()
        losses.append(np.logaddexp(0, -score if label else score))
        np.subtract.at(weights, where, rate * (expit(score) - label))
    return losses


curves |= {f"Gradient descent, rate {rate}": gradient_descent(rate) for rate in (0.01, 0.05, 0.2)}

figure, ax = plt.subplots(figsize=(7, 3.8), layout="constrained")
seen = np.arange(1, MESSAGES + 1)
for name, losses in curves.items():
    ax.plot(seen, np.cumsum(losses) / seen, "-" if "AutoErfi" in name else "--", label=name)
    print(f"{name:<30} mean log loss {np.mean(losses):.3f}")
ax.set(xlabel="Messages", ylabel="Mean log loss so far", ylim=(0.5, 0.85))
ax.legend()

Path("figures").mkdir(exist_ok=True)
figure.savefig("figures/text_classifier.png")
print("Drew figures/text_classifier.png")
