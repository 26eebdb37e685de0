"""Info: each gene's best single threshold."""

from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from entrosift._blocks import Block, SparseBlock
from entrosift._input import prepare
from entrosift._kernels import cuts, tiles_for
from entrosift._labels import Labels
from entrosift._limits import check_choice
from entrosift._p_values import Null, p_columns
from entrosift._scheduler import Job, map_genes
from entrosift._sorting import TILE_BYTES_PER_SAMPLE, sort_genes, sorting_job, suits_tiles
from entrosift._sources import Source
from entrosift.results import Ranking

# A fixed-point gain, and the values just below and above the cut.
Cuts = tuple[NDArray[np.int64], NDArray[np.floating[Any]], NDArray[np.floating[Any]]]

# The rounding error of the lanes' sums, and so the work of recounting, grows with the classes.
_MOST_CLASSES_IN_LANES = 256


def rank(
    X: Any,
    y: Any,
    *,
    ties: Literal["distinct", "published"] = "distinct",
    p_values: bool = False,
    layer: str | None = None,
    n_jobs: int | None = None,
) -> Ranking:
    """Rank genes by Info, the label entropy that is left after their best single threshold.

    Parameters
    ----------
    X : samples x genes
        An array, data frame, sparse matrix, AnnData object, on-disk or Dask array, or the
        result of `entrosift.io.read`. NaN marks a missing value.
    y : one label per sample, or the name of a column or annotation of X
    ties : "distinct" or "published"
        Cut only between different values, or also inside runs of equal values as the WFCCM
        rule does (two classes only).
    p_values
        Add `p_value`, `log10_p` and `q_value`. `p_method` says for each gene whether its p-value
        is "exact" or a bound, which never understates it.
    layer : the layer of an AnnData object to use, or "raw"
    n_jobs : the most threads to use; by default every available core

    Returns
    -------
    Ranking
        With `score` (Info in bits, lower is better), `gain` and `threshold`.
    """
    check_choice("ties", ties, ("distinct", "published"))
    source, labels = prepare(X, y, layer)
    n_classes, published = len(labels.classes), ties == "published"
    if published and n_classes != 2:
        raise ValueError(
            f'ties="published" is defined for two classes, but y has {n_classes}. '
            'Use ties="distinct", or compare one class with the rest'
        )
    if published and p_values:
        raise ValueError('p-values are for the cuts that a threshold can make: use ties="distinct"')
    if published or p_values:
        null = Null(labels) if p_values else None
        function = partial(_scan_for_cuts, labels=labels, published=published, null=null)
        job = sorting_job(function, source, n_classes)
    else:
        job = best_cut_job(source, labels)
    gain, lower, upper, *chances = map_genes(source, job, n_jobs)
    columns = p_columns(*chances) if p_values else {}
    return info_ranking(source, labels, gain, lower, upper, **columns)


def info_ranking(
    source: Source,
    labels: Labels,
    gain: NDArray[np.int64],
    lower: NDArray[Any],
    upper: NDArray[Any],
    **columns: NDArray[Any],
) -> Ranking:
    return Ranking(
        "info",
        labels.bits(labels.entropy - gain),
        source.genes,
        gain=labels.bits(gain),
        threshold=thresholds(lower, upper, source.dtype),
        **columns,
    )


def best_cut_job(source: Source, labels: Labels) -> Job[Cuts]:
    function = partial(best_cuts, labels=labels)
    if source.is_sparse or not _suits_lane_sweep(source.shape, labels):
        return sorting_job(function, source, len(labels.classes))
    return Job(function, 1 << 22, bytes_per_sample=TILE_BYTES_PER_SAMPLE)


def _suits_lane_sweep(shape: tuple[int, ...], labels: Labels) -> bool:
    return len(labels.classes) <= _MOST_CLASSES_IN_LANES and suits_tiles(*shape)


def best_cuts(block: Block, labels: Labels) -> Cuts:
    swept = lane_sweep(block, labels)
    return _scan_for_cuts(block, labels) if swept is None else swept[:3]


def lane_sweep(block: Block, labels: Labels) -> Any:
    """What tiles.best_cuts finds, or None for a block that does not suit it."""
    if isinstance(block, SparseBlock) or not _suits_lane_sweep(block.shape, labels):
        return None
    return tiles_for(block).best_cuts(
        block, labels.by_class, labels.class_start, labels.fixed.xlogx
    )


def _scan_for_cuts(
    block: Block, labels: Labels, published: bool = False, null: Null | None = None
) -> Any:
    genes = sort_genes(block, labels.codes, labels.counts)
    found = cuts.best_cuts(*genes, len(labels.classes), labels.fixed.xlogx, published)
    return found if null is None else (*found, *null.chances(genes, found[0]))


def thresholds(lower: NDArray[Any], upper: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Midpoints, or the lower value where the midpoint in X's dtype would not separate the two."""
    with np.errstate(invalid="ignore", under="ignore", over="ignore"):
        middle = np.multiply(lower, 0.5, dtype=np.float64)
        middle += np.multiply(upper, 0.5, dtype=np.float64)
        rounded = middle.astype(dtype, copy=False) if dtype.kind == "f" else middle
        np.copyto(middle, lower, where=~(rounded < upper))
    middle += 0.0  # -0.0 would depend on the order of the rows
    return middle
