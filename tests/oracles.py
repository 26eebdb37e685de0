"""Slow, obvious twins of the kernels, written straight from the definitions."""

from collections import Counter
from math import log2

import numpy as np

TIE = 1e-12


def entropy(labels):
    labels = list(labels)
    return -sum(c / len(labels) * log2(c / len(labels)) for c in Counter(labels).values())


def split_entropy(left, right):
    return (len(left) * entropy(left) + len(right) * entropy(right)) / (len(left) + len(right))


def midpoint(lower, upper):
    middle = float(lower) / 2 + float(upper) / 2
    in_own_type = type(lower)(middle) if isinstance(lower, np.floating) else middle
    return middle if in_own_type < upper else float(lower)


def best_cut(x, y, published=False):
    """Info and threshold of one gene."""
    seen = x == x
    values, labels = x[seen], y[seen]
    candidates = []
    codes = np.unique(labels, return_inverse=True)[1]
    for direction in (1, -1) if published else (1,):
        order = np.lexsort((direction * codes, values))
        for place in range(1, len(values)):
            lower, upper = values[order[place - 1]], values[order[place]]
            if lower < upper or published:
                info = split_entropy(labels[order[:place]], labels[order[place:]])
                candidates.append(
                    (info, place, midpoint(lower, upper) if lower < upper else np.nan)
                )
    if not candidates:
        return entropy(y), np.nan
    least = min(info for info, _, _ in candidates)
    threshold = min((c for c in candidates if c[0] < least + TIE), key=lambda c: c[1])[2]
    return entropy(y) - (entropy(labels) - least) * seen.mean(), threshold


def best_cuts(X, y, published=False):
    return np.array([best_cut(x, y, published) for x in X.T]).T


def argsort_sweep(X, y):
    """Info and threshold of complete genes, by cumulative counts; quick enough for real data."""

    def spread(counts):
        total = counts.sum(axis=-1, keepdims=True)
        return -(counts * np.log2(np.maximum(counts, 1) / total)).sum(axis=-1)

    one_hot = y[:, None] == np.unique(y)
    results = []
    for x in X.T:
        order = np.argsort(x)
        left = one_hot[order].cumsum(axis=0)[:-1]
        info = (spread(left) + spread(one_hot.sum(axis=0) - left)) / len(y)
        info[x[order][1:] == x[order][:-1]] = np.inf
        place = np.argmax(info < info.min() + TIE / 100)
        if np.isfinite(info[place]):
            results.append((info[place], midpoint(x[order[place]], x[order[place + 1]])))
        else:
            results.append((entropy(y), np.nan))
    return np.array(results).T


def mdl_cuts(x, y, penalty):
    x, y = x[x == x], y[x == x]
    n, threshold = len(x), best_cut(x, y)[1]
    if np.isnan(threshold):
        return []
    low = x <= threshold
    gain = entropy(y) - split_entropy(y[low], y[~low])
    delta = log2(3 ** len(set(y)) - 2) - len(set(y)) * entropy(y)
    delta += sum(len(set(side)) * entropy(side) for side in (y[low], y[~low]))
    positions = len(set(x)) - 1 if penalty == "candidates" else n - 1
    if gain < TIE or gain <= (log2(positions) + delta) / n:
        return []
    return [*mdl_cuts(x[low], y[low], penalty), threshold, *mdl_cuts(x[~low], y[~low], penalty)]


def blocks(X, genes):
    found = {}
    for sample, row in enumerate(X[:, list(genes)].tolist()):
        found.setdefault(tuple(row), []).append(sample)
    return list(found.values())


def dependency(X, y, genes):
    return sum(len(b) for b in blocks(X, genes) if len(set(y[b])) == 1) / len(y)


def conditional_entropy(X, y, genes):
    return sum(len(b) * entropy(y[b]) for b in blocks(X, genes)) / len(y)


def information(X, y, genes):
    return entropy(y) - conditional_entropy(X, y, genes)


def neighborhood_dependency(X, y, genes, radius):
    X = X[:, list(genes)].astype(float)
    scaled = X / (np.nanmax(X, axis=0) - np.nanmin(X, axis=0))
    near = np.nansum((scaled[:, None] - scaled) ** 2, axis=2) <= radius**2 + 1e-15
    return np.mean(~(near & (y[:, None] != y)).any(axis=1))
