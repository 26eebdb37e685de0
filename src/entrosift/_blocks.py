"""Blocks of whole genes, in the forms that kernels accept."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from entrosift._kernels import sparse as sparse_kernel

DenseBlock: TypeAlias = NDArray[np.floating[Any]]  # float32 or float64


class BadGene(ValueError):
    """A gene that a method refuses. The scheduler replaces its position by its name."""

    def __init__(self, column: int | np.integer[Any], reason: str) -> None:
        super().__init__(column, reason)
        self.column = int(column)
        self.reason = reason

    @classmethod
    def infinite(cls, column: int, needer: str) -> "BadGene":
        cure = "Use log1p in place of log, or replace infinities by NaN"
        return cls(column, f"has an infinite value, but {needer} a finite range. {cure}")


class SparseBlock:
    """Genes in compressed columns: gene j has `values` at `rows`, from start[j] to start[j + 1]."""

    def __init__(
        self, values: NDArray[Any], rows: NDArray[Any], start: NDArray[Any], n_samples: int
    ) -> None:
        self.values = values
        self.rows = rows
        self.start = start
        self.shape = (n_samples, len(start) - 1)

    def genes(self, first: int, stop: int) -> "SparseBlock":
        """A view of a range of genes."""
        start = self.start[first : stop + 1].astype(np.int64)
        stored = slice(start[0], start[-1])
        return SparseBlock(self.values[stored], self.rows[stored], start - start[0], self.shape[0])

    def to_scipy(self) -> Any:
        from scipy.sparse import csc_array

        return csc_array((self.values, self.rows, self.start), shape=self.shape)


Block: TypeAlias = DenseBlock | SparseBlock
Panel: TypeAlias = NDArray[Any] | SparseBlock


def cut_block(panel: Panel, first: int, stop: int, dense: bool) -> Block:
    """Genes first..stop-1 as float32 or float64; sparse ones with each row once and in order."""
    if not isinstance(panel, SparseBlock):
        return as_real(panel[:, first:stop])
    block = panel.genes(first, stop)
    if not sparse_kernel.is_canonical(block.rows, block.start, block.shape[0]):
        summed = block.to_scipy().copy()
        summed.sum_duplicates()
        block = SparseBlock(summed.data, summed.indices, summed.indptr, block.shape[0])
    try:
        values = as_real(block.values[:, None])[:, 0]
    except BadGene:
        # Only values of the same gene need to stay distinct.
        return as_real(block.to_scipy().toarray())
    rows, start = block.rows.astype(np.int32, copy=False), block.start.astype(np.int64, copy=False)
    block = SparseBlock(np.ascontiguousarray(values), rows, start, block.shape[0])
    return block.to_scipy().toarray() if dense else block


def is_real(values: NDArray[Any]) -> bool:
    """Whether kernels can read the array as it is."""
    return type(values) is np.ndarray and values.dtype in _REALS and values.flags.aligned


_REALS = (np.dtype(np.float32), np.dtype(np.float64))


def as_real(values: NDArray[Any]) -> DenseBlock:
    """The same numbers in the narrowest of float32 and float64 that keeps them apart."""
    if is_real(values):
        return values
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, as_real(values.filled(0)))
    kind, size = values.dtype.kind, values.dtype.itemsize
    if kind == "f" and size <= 8:
        return values.astype(np.float64 if size == 8 else np.float32)
    if kind in "biu":
        narrow = values.astype(np.float32)
        if size <= 2 or max(narrow.max(initial=0), -narrow.min(initial=0)) < 2**24:
            return narrow
    with np.errstate(over="ignore"):
        wide = values.astype(np.float64)
    suspect = np.abs(wide) >= 2**53 if kind in "iu" else (wide != values) & (wide == wide)
    for column in np.flatnonzero(suspect.any(axis=0)):
        observed = ~np.isnan(wide[:, column])
        if len(np.unique(wide[observed, column])) < len(np.unique(values[observed, column])):
            raise BadGene(
                column,
                "has values too close together for a float64 threshold to separate. "
                "Subtract their common offset",
            )
    return wide
