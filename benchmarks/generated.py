"""Seeded problems across rows, features, classes, sparsity, scaling and imbalance."""

import numpy as np
from numpy.random import Generator
from problems import Problem
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import scale

KINDS = (
    "plain",
    "correlated",
    "units",
    "clusters",
    "counts",
    "tf-idf",
    "one-hot",
    "sparse",
)
CLASSES = (2, 2, 2, 2, 3, 5, 10, 30, 100, 300, 1000)
FEWEST_A_CLASS = 4
MOST_PRODUCTS, MOST_LOGITS, MOST_WEIGHTS, MOST_ENTRIES = 3e8, 5e6, 5e5, 2e7


def labels(X: np.ndarray, k: int, rng: Generator, skew: float = 0) -> np.ndarray:
    """Draw labels from a linear model, in which class i is i**skew times rarer."""
    Z = X @ rng.normal(size=(X.shape[1], k))
    Z = rng.uniform(1, 3) * (Z - Z.mean(axis=0)) / Z.std()
    Z -= skew * np.log(np.arange(1, k + 1)) * (3 if k == 2 else 1)
    y = (Z + rng.gumbel(size=Z.shape)).argmax(axis=1)
    y[:k] = range(k)
    return y


def correlated(n: int, d: int, rng: Generator) -> np.ndarray:
    rotation = np.linalg.qr(rng.normal(size=(d, min(n, d))))[0].T
    spectrum = 4 * np.arange(1, len(rotation) + 1) ** -rng.uniform(0.4, 1)
    return (rng.normal(size=(n, len(rotation))) * spectrum) @ rotation


def clusters(n: int, d: int, k: int, rng: Generator, skew: float = 0) -> Problem:
    """Classes in families, with a decaying spectrum, like a network's features."""
    share = np.arange(1, k + 1) ** -(skew * (3 if k == 2 else 1) + 0.0)
    y = rng.choice(k, n, p=share / share.sum()) if skew else np.arange(n) % k
    y[:k] = range(k)
    points = correlated(n + 2 * k, d, rng)
    centres = points[:k] + points[k + np.arange(k) // 5]
    return points[2 * k :] + rng.uniform(2, 6) / np.sqrt(d) * centres[y] + 0.1, y


def word_counts(n: int, d: int, k: int, rng: Generator, words: int = 100) -> Problem:
    """Zipfian words, a few of them topical, in documents of very uneven length."""
    y, lengths = np.arange(n) % k, np.ceil(words * rng.lognormal(-0.7, 1.2, n))
    rows = np.arange(n, dtype="i4").repeat(lengths.astype(int))
    frequency = 1 / np.arange(1, d + 1)
    columns = rng.choice(d, size=len(rows), p=frequency / frequency.sum())
    topical = rng.random(len(rows)) < 0.1
    columns[topical] = (columns + 20 + 37 * y[rows])[topical] % d
    places = rows, columns.astype("i4")
    return sparse.csr_array((np.ones(len(rows)), places), shape=(n, d)), y


def one_hot(n: int, d: int, rng: Generator, fields: int = 10) -> sparse.csr_array:
    levels = d // fields
    values = (levels * rng.random((n, fields)) ** 3).astype("i4")
    columns = (values + levels * np.arange(fields, dtype="i4")).ravel()
    starts = np.arange(0, len(columns) + 1, fields, dtype="i4")
    return sparse.csr_array((np.ones(len(columns)), columns, starts), shape=(n, d))


def mixed_table(n: int, k: int, rng: Generator) -> Problem:
    """Standardised numbers that are correlated, small categories, and one of names."""
    numbers = scale(correlated(n, 12, rng))
    X = sparse.hstack((numbers, one_hot(n, 30, rng, 3), one_hot(n, n, rng, 1)), "csr")
    return X, labels(X, k, rng)


def _shape(kind: str, rng: Generator) -> tuple[int, int, int]:
    is_sparse = KINDS.index(kind) >= KINDS.index("counts")
    while True:
        k, n = rng.choice(CLASSES), round(10 ** rng.uniform(2.5, 5.3), -2)
        d = round(10 ** (rng.uniform(2.3, 4.7) if is_sparse else rng.uniform(1, 3.6)))
        entries = n * (300 if is_sparse else d)
        fits = entries * k <= MOST_PRODUCTS and n * k <= MOST_LOGITS
        fits &= d * k <= MOST_WEIGHTS and entries <= MOST_ENTRIES
        if fits and n >= FEWEST_A_CLASS * k:
            return int(n), d, int(k)


def generate(seed: int) -> tuple[str, Problem]:
    """Return a description and a problem. Every third is imbalanced."""
    rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    (n, d, k), skew = _shape(kind, rng), 1.5 * (seed % 3 == 0)
    if kind == "clusters":
        X, y = clusters(n, d, k, rng, skew)
    elif kind in ("counts", "tf-idf"):
        (X, y), skew = word_counts(n, d, k, rng), 0
        X = TfidfTransformer().fit_transform(X) if kind == "tf-idf" else X
    else:
        X = {
            "plain": lambda: rng.normal(size=(n, d)),
            "one-hot": lambda: one_hot(n, d, rng),
            "sparse": lambda: sparse.random_array(
                (n, d), density=30 / d, rng=rng
            ).tocsr(),
        }.get(kind, lambda: correlated(n, d, rng))()
        y = labels(X, k, rng, skew)
        if kind == "units":
            X = (X + rng.normal(size=d)) * 10 ** rng.uniform(-1.5, 2, d)
    return f"{seed}: {kind}{', imbalanced' * bool(skew)}", (X, y)
