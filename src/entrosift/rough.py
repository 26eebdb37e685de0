"""Rough sets over a table of categories: numbers or text, with NaN as one more category.

Every function takes `columns`, the genes to consider: positions, names or a mask; None for all.
Samples are given by position. `X` and `y` are otherwise as for `rank`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from entrosift._fixed_point import FixedPoint
from entrosift._input import Input
from entrosift._labels import Labels
from entrosift._leave_one_out import losses
from entrosift._sources import Source, as_source
from entrosift._table import Table, category_table

__all__ = [
    "Approximation",
    "approximations",
    "core",
    "dependency",
    "partition",
    "positive_region",
    "rough_entropy",
    "significance",
]


class Approximation(NamedTuple):
    """The samples of the blocks inside a class, and of those that meet it."""

    lower: NDArray[np.intp]
    upper: NDArray[np.intp]


def partition(X: Any, columns: Any = None) -> list[NDArray[np.intp]]:
    """The blocks of samples that agree on every column, in order of their first samples."""
    blocks = _block_numbers(Input(X, text=True).source, columns)
    parts = np.split(np.argsort(blocks, kind="stable"), np.cumsum(np.bincount(blocks))[:-1])
    return sorted(parts, key=lambda samples: samples[0])


def rough_entropy(X: Any, columns: Any = None) -> float:
    """The sum of |B|/n * log2|B| over the blocks: log2(n) for one block, 0 for singletons."""
    blocks = _block_numbers(Input(X, text=True).source, columns)
    fixed = FixedPoint(len(blocks))
    return min(float(fixed.bits(fixed.xlogx[np.bincount(blocks)].sum())), np.log2(len(blocks)))


def approximations(X: Any, y: Any, columns: Any = None) -> dict[Any, Approximation]:
    """Each class's lower and upper approximation."""
    blocks, labels = _labelled_blocks(X, y, columns)
    pure = _in_pure_block(blocks, labels)
    result = {}
    members = np.split(labels.by_class.astype(np.intp), labels.class_start[1:-1])
    for label, samples in zip(labels.classes.tolist(), members, strict=True):
        upper = np.flatnonzero(np.isin(blocks, blocks[samples]))
        result[label] = Approximation(samples[pure[samples]], upper)
    return result


def positive_region(X: Any, y: Any, columns: Any = None) -> NDArray[np.intp]:
    """The samples whose block holds a single class."""
    return np.flatnonzero(_in_pure_block(*_labelled_blocks(X, y, columns)))


def dependency(X: Any, y: Any, columns: Any = None) -> float:
    """The positive region's share of the samples."""
    return float(_in_pure_block(*_labelled_blocks(X, y, columns)).mean())


def significance(X: Any, y: Any, columns: Any = None) -> NDArray[np.float64]:
    """For each of the columns, the dependency that is lost when it alone is left out."""
    return _significance(X, y, columns)[1]


def core(X: Any, y: Any, columns: Any = None) -> NDArray[np.intp]:
    """The positions in X of the columns that cannot be left out, which every reduct has."""
    positions, lost = _significance(X, y, columns)
    return np.sort(positions[lost > 0])


def _significance(X: Any, y: Any, columns: Any) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    given = Input(X, y, text=True)
    labels = given.labels(y)
    positions, table = _table_of(given.source, columns)
    lost = np.zeros(len(positions))
    lost[table.columns] = losses(table, labels).samples / table.n_samples
    return positions, lost


def _labelled_blocks(X: Any, y: Any, columns: Any) -> tuple[NDArray[np.intp], Labels]:
    given = Input(X, y, text=True)
    labels = given.labels(y)
    return _block_numbers(given.source, columns), labels


def _in_pure_block(blocks: NDArray[np.intp], labels: Labels) -> NDArray[np.bool_]:
    one_label = np.empty(len(blocks), dtype=np.int32)
    one_label[blocks] = labels.codes
    return ~np.isin(blocks, blocks[one_label[blocks] != labels.codes])


def _block_numbers(source: Source, columns: Any) -> NDArray[np.intp]:
    _, table = _table_of(source, columns)
    found = table.refine(table.partition(np.arange(table.n_samples)))
    blocks = np.empty(table.n_samples, dtype=np.intp)
    blocks[found.order] = np.cumsum(found.born <= found.n_genes) - 1
    return blocks


def _table_of(source: Source, columns: Any) -> tuple[NDArray[np.intp], Table]:
    if columns is None:
        positions = np.arange(source.shape[1])
    else:
        positions = source.positions(columns)
        # No column tells as little as a constant one.
        chosen = source.take(positions) if len(positions) else np.zeros((source.shape[0], 1))
        source = as_source(chosen, text=False)
    return positions, category_table(source, None)
