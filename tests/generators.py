"""Seeded inputs that are hard in different ways, and a comparison of results."""

import numpy as np


def labels(rng, n_samples, n_classes):
    """Unbalanced classes, each of which occurs."""
    y = rng.choice(n_classes, n_samples, p=rng.dirichlet(np.full(n_classes, 2.0)))
    y[rng.permutation(n_samples)[:n_classes]] = np.arange(n_classes)
    return y


def awkward_matrix(rng, n_samples, n_genes, dtype=np.float64, missing=True, infinite=True):
    """Genes that are continuous, tied, mostly zero or constant, some with NaN or infinities."""
    X = rng.standard_normal((n_samples, n_genes))
    for x in X.T:
        kind = rng.integers(6)
        if kind == 0:
            x[:] = rng.poisson(1.0, n_samples)
        elif kind == 1:
            x[:] = np.round(x, 0)  # holds both -0.0 and 0.0
        elif kind == 2:
            x[rng.random(n_samples) < 0.7] = 0
        elif kind == 3 and rng.random() < 0.3:
            x[:] = rng.integers(2)
        if infinite and rng.random() < 0.2:
            x[rng.random(n_samples) < 0.2] = np.inf
            x[rng.random(n_samples) < 0.2] = -np.inf
        if missing and rng.random() < 0.3:
            x[rng.random(n_samples) < rng.choice([0.1, 0.5, 0.9, 1.0])] = np.nan
    return X.astype(dtype)


def layouts(X):
    """The same values, laid out in memory in every way."""
    padded = np.zeros((2 * X.shape[0], 3 * X.shape[1]), X.dtype)
    padded[::2, ::3] = X
    read_only = X.copy()
    read_only.flags.writeable = False
    unaligned = np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)
    return {
        "fortran": np.asfortranarray(X),
        "strided": padded[::2, ::3],
        "reversed": X[::-1, ::-1].copy()[::-1, ::-1],
        "rows reversed": X[::-1].copy()[::-1],
        "read-only": read_only,
        "byte-swapped": X.astype(X.dtype.newbyteorder()),
        "unaligned": unaligned,
    }


def assert_same_ranking(found, expected):
    """Bit for bit, in every column."""
    for name in ("score", "order", *expected._COLUMNS):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name), err_msg=name)


def category_table(rng):
    """A table with repeated genes and often with samples that no gene tells apart."""
    n_samples, n_genes = rng.integers(6, 70), rng.choice([3, 6, 12, 70])
    X = rng.integers(0, rng.choice([1, 2, 2, 3, 3, 5, 40], n_genes), (n_samples, n_genes))
    X[:, -1] = X[:, rng.integers(n_genes)]
    X[: rng.integers(4)] = X[-1]
    return X, labels(rng, n_samples, rng.choice([2, 2, 3]))


WORKED_TABLE = np.array(
    [[int(digit) for digit in row] for row in "1022 0111 2001 1102 1020 2201 2111 0110".split()]
)
WORKED_D = np.array([0, 1, 0, 1, 0, 0, 1, 0])
