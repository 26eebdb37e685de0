"""The impurity of a node, and the drop in it that a split brings."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from entrosift._blocks import DenseBlock
from entrosift._cuts import rounded_down
from entrosift._fixed_point import FixedPoint
from entrosift._input import prepare
from entrosift._kernels import tiles_for
from entrosift._labels import Labels
from entrosift._scheduler import Job, map_genes

# Beyond this total, building the table of the kernels would take longer than anyone expects.
_MOST_FOR_TABLE = 1 << 18


def entropy(counts: ArrayLike) -> float:
    """The entropy in bits of a node with these class counts or weights."""
    counts = _checked(counts, "counts", 1, "one count per class")
    # Sending each class down a branch of its own removes all impurity.
    return min(_drop(counts, counts, counts), float(np.log2(len(counts))))


def impurity_drop(branch_counts: ArrayLike) -> float:
    """The parent's entropy less its branches', weighted by their shares of the samples.

    `branch_counts` has one row of class counts per branch.
    """
    counts = _checked(branch_counts, "branch_counts", 2, "one row of class counts per branch")
    return _drop(counts.sum(axis=0), counts.sum(axis=1), counts.ravel())


def _checked(counts: ArrayLike, name: str, n_dimensions: int, form: str) -> NDArray[np.float64]:
    try:
        array = np.asarray(counts, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must hold numbers, {form}") from None
    if array.ndim != n_dimensions:
        raise ValueError(f"{name} must have {form}, but has shape {array.shape}")
    with np.errstate(over="ignore", invalid="ignore"):
        if not (np.isfinite(array.sum()) and (array >= 0).all()):
            raise ValueError(f"{name} must be finite and not negative")
    if not array.any():
        raise ValueError(f"{name} has no samples: a node needs at least one")
    return array


def _drop(classes: NDArray[Any], branches: NDArray[Any], cells: NDArray[Any]) -> float:
    total = classes.sum()
    fixed = None
    if total <= _MOST_FOR_TABLE and (cells == cells.round()).all():
        fixed = FixedPoint(int(total))

    def spread(counts: NDArray[Any]) -> Any:
        if fixed is not None:
            return fixed.entropy(counts.astype(np.int64))
        shares = np.sort(counts / total)
        return -shares[shares > 0] @ np.log2(shares[shares > 0])

    drop = max(0, spread(classes) + spread(branches) - spread(cells))
    return float(drop if fixed is None else fixed.bits(drop))


def split_gain(
    X: Any, y: Any, thresholds: ArrayLike, *, layer: str | None = None, n_jobs: int | None = None
) -> NDArray[np.float64]:
    """Each gene's impurity drop, in bits, for the split `x <= threshold`.

    `thresholds` is one number, or one per gene; NaN makes no split. Missing values count as in
    `rank`, whose other arguments these are.
    """
    source, labels = prepare(X, y, layer)
    limits = np.asarray(thresholds, dtype=np.float64)
    if limits.shape not in ((), (source.shape[1],)):
        raise ValueError(
            f"thresholds must be one number or one for each of the {source.shape[1]} genes, "
            f"but has shape {limits.shape}"
        )
    if hasattr(thresholds, "iloc"):
        source.check_genes(source.shape[1], thresholds.index, "thresholds has")  # type: ignore[union-attr]
    function = partial(_gains, limits=np.broadcast_to(limits, source.shape[1]), labels=labels)
    (gain,) = map_genes(source, Job(function, 1 << 20, dense=True, positioned=True), n_jobs)
    return labels.bits(gain)


def _gains(block: DenseBlock, first: int, limits: NDArray[Any], labels: Labels) -> tuple[Any]:
    classes = (labels.by_class, labels.class_start, labels.fixed.xlogx)
    limits = rounded_down(limits[first : first + block.shape[1]], block.dtype)
    return (tiles_for(block).gains_at(block, limits, *classes),)
