"""Bins for each gene, and the ranking by what MDL bins tell of the labels."""

from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from entrosift import _cuts, _mdl
from entrosift._blocks import Block, SparseBlock
from entrosift._cuts import Cuts
from entrosift._input import Input, prepare
from entrosift._limits import check_choice
from entrosift._scheduler import Job, map_blocks, map_genes
from entrosift._sorting import sorting_job
from entrosift.results import Ranking

BinMethod = Literal["mdl", "best_cut", "quantile", "width", "std"]


class Bins:
    """The cuts of each gene. A value equal to a cut is in the lower bin."""

    def __init__(self, method: str, cuts: Cuts, names: Any) -> None:
        self.method = method
        self._cuts = Cuts(*cuts)
        self._names = names

    @cached_property
    def cuts(self) -> list[NDArray[np.float64]]:
        """For each gene, its cuts in ascending order; possibly none."""
        return np.split(self._cuts.values, self._cuts.start[1:-1])

    @property
    def n_bins(self) -> NDArray[np.int64]:
        """Each gene's number of bins, which is also the bin number that NaN gets."""
        return self._cuts.counts + 1

    def __repr__(self) -> str:
        counts = self._cuts.counts
        return (
            f"Bins({self.method}): {np.count_nonzero(counts):,} of {len(counts):,} genes cut, "
            f"into at most {counts.max() + 1} bins"
        )

    def transform(self, X: Any, *, layer: str | None = None, n_jobs: int | None = None) -> Any:
        """Each value's bin number, from 0: an integer array, or a CSC array for sparse X."""
        source = Input(X, layer=layer).source
        source.check_genes(len(self._cuts.counts), self._names, "the bins have")
        dtype = np.min_scalar_type(-int(self.n_bins.max()) - 1)
        function = partial(_bin_block, cuts=self._cuts, start=self._cuts.start, dtype=dtype)
        parts = map_blocks(source, Job(function, 1 << 19, positioned=True), n_jobs)
        if not source.is_sparse:
            return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)
        from scipy import sparse

        return sparse.hstack([sparse.csc_array(part) for part in parts], format="csc")


def _bin_block(block: Block, first: int, cuts: Cuts, start: NDArray[Any], dtype: Any) -> Any:
    stop = first + block.shape[1]
    cuts = Cuts(cuts.counts[first:stop], cuts.values[start[first] : start[stop]])
    if not isinstance(block, SparseBlock):
        return _cuts.bins_of_dense(block, cuts).astype(dtype)
    from scipy import sparse

    stored, of_zero = _cuts.bins_of_sparse(block, cuts)
    shift = of_zero.astype(dtype)
    relative = stored.astype(dtype) - np.repeat(shift, np.diff(block.start))
    ones = sparse.csc_array(np.ones((block.shape[0], 1), dtype))
    bins = SparseBlock(relative, block.rows, block.start, block.shape[0]).to_scipy()
    return bins + ones @ sparse.csc_array(shift[None, :])


def discretize(
    X: Any,
    y: Any = None,
    *,
    method: BinMethod = "mdl",
    penalty: Literal["candidates", "n_minus_1"] = "candidates",
    n_bins: int = 3,
    layer: str | None = None,
    n_jobs: int | None = None,
) -> Bins:
    """Find cuts for each gene. `X`, `y`, `layer` and `n_jobs` are as for `rank`.

    Parameters
    ----------
    method
        With labels: "mdl" (Fayyad and Irani's recursive split) or "best_cut" (the threshold of
        `rank`). Without: "quantile", "width", or "std" (at the mean ± half a standard deviation).
    penalty
        What "mdl" charges for a cut's position: the logarithm of the number of boundaries between
        distinct values ("candidates") or of the number of samples less one ("n_minus_1").
    n_bins
        The most bins for "quantile" and "width".
    """
    check_choice("method", method, _cuts.METHODS)
    if method in _cuts.SUPERVISED and y is None:
        raise ValueError(
            f'method="{method}" needs labels: pass y, or choose "quantile", "width" or "std"'
        )
    given = Input(X, y, layer)
    source, labels = given.source, given.labels(y) if method in _cuts.SUPERVISED else None
    finder = _cuts.cut_finder(method, labels, source.dtype, penalty, n_bins)
    job = sorting_job(finder, source, n_bins if labels is None else len(labels.classes))
    return Bins(method, Cuts(*map_genes(source, job, n_jobs)), source.genes)


def rank_mdl(
    X: Any,
    y: Any,
    *,
    measure: Literal["info_gain", "gain_ratio", "symmetrical_uncertainty"] = "info_gain",
    layer: str | None = None,
    n_jobs: int | None = None,
) -> Ranking:
    """Rank genes by what their MDL bins tell of the labels, as Weka's evaluators do.

    `score` is the chosen measure, higher is better, and `gain` the information gain in bits.
    A gene that MDL does not cut scores 0. The other arguments are as for `rank`.
    """
    check_choice("measure", measure, ("info_gain", "gain_ratio", "symmetrical_uncertainty"))
    source, labels = prepare(X, y, layer)
    job = sorting_job(partial(_mdl.entropies, labels=labels), source, len(labels.classes))
    remaining, of_bins = map_genes(source, job, n_jobs)
    gain = np.clip(labels.entropy - remaining, 0, np.minimum(of_bins, labels.entropy))
    if measure == "info_gain":
        score = labels.bits(gain)
    elif measure == "gain_ratio":
        score = gain / np.maximum(of_bins, 1)
    else:
        score = 2 * (gain / (of_bins.astype(np.uint64) + np.uint64(labels.entropy)))
    return Ranking(measure, score, source.genes, gain=labels.bits(gain))
