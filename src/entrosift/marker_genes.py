"""Marker genes: every class against the rest, from one sort per gene."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from entrosift._blocks import Block
from entrosift._input import prepare
from entrosift._kernels import one_vs_rest
from entrosift._labels import Labels
from entrosift._limits import MAX_MARKER_SCORES
from entrosift._p_values import Null, p_columns
from entrosift._scheduler import map_genes
from entrosift._sorting import sort_genes, sorting_job
from entrosift.ranking import thresholds
from entrosift.results import Ranking, Table

if TYPE_CHECKING:
    import pandas as pd

_CLASSES_SHOWN = 20


class Markers(Table, dict[Any, Ranking]):
    """A dict of one Ranking per class."""

    def __init__(self, rankings: Any = (), y: Any = None, layer: str | None = None) -> None:
        super().__init__(rankings)
        self._label_name = y if isinstance(y, str) else getattr(y, "name", None)
        self._layer = layer

    def to_frame(self, k: int | None = None) -> "pd.DataFrame":
        """One row per class and gene, for all genes or each class's best `k`."""
        return _tidy(self, k)

    def to_anndata(
        self, adata: Any, key: str = "rank_genes_groups", groupby: str | None = None
    ) -> None:
        """Store the results in `adata.uns[key]`, where scanpy's tables and plots read them.

        `groupby` is the column of `adata.obs` with the labels, if `y` did not name it.
        """
        from entrosift._scanpy import as_scanpy_result

        adata.uns[key] = as_scanpy_result(self, adata, groupby or self._label_name, self._layer)

    def _preview(self) -> tuple[str, "pd.DataFrame"]:
        shown = dict(list(self.items())[:_CLASSES_SHOWN])
        return f"Markers of {len(self):,} classes", _tidy(shown, 3)


def _tidy(rankings: dict[Any, Ranking], k: int | None) -> "pd.DataFrame":
    import pandas as pd

    if not rankings:
        return pd.DataFrame()
    frames = [ranking.to_frame(k) for ranking in rankings.values()]
    table = pd.concat(frames).reset_index()
    table.insert(0, "label", pd.Index(list(rankings), tupleize_cols=False).repeat(len(frames[0])))
    return table


def markers(
    X: Any, y: Any, *, p_values: bool = False, layer: str | None = None, n_jobs: int | None = None
) -> Markers:
    """Rank the genes for each class against the rest. The arguments are as for `rank`.

    Returns
    -------
    Markers
        A dict from label to Ranking. Each has the scores of `rank(X, y == label)`, and
        `share_in` and `share_out`: the shares of observed samples above the threshold inside
        and outside the class. Its `order` lists the genes that are higher in the class first.
    """
    source, labels = prepare(X, y, layer)
    n_classes = len(labels.classes)
    if n_classes * source.shape[1] > MAX_MARKER_SCORES:
        raise ValueError(
            f"{n_classes:,} classes x {source.shape[1]:,} genes is past the limit of "
            f"{MAX_MARKER_SCORES:,} marker scores. Pass fewer genes at a time"
        )
    null = Null(labels, each_class=True) if p_values else None
    function = partial(_score_classes, labels=labels, dtype=source.dtype, null=null)
    fields = map_genes(source, sorting_job(function, source, 4 * n_classes), n_jobs)
    names = None if source.genes is None else source.names
    rankings = {}
    for label, *row in zip(labels.classes.tolist(), *fields, strict=True):
        columns = dict(zip(("gain", "threshold", "share_in", "share_out"), row[1:5], strict=True))
        columns |= p_columns(*row[5:]) if p_values else {}
        rankings[label] = Ranking("info", row[0], names, **columns)
    return Markers(rankings, y, layer)


def _score_classes(
    block: Block, labels: Labels, dtype: np.dtype[Any], null: Null | None
) -> list[NDArray[Any]]:
    genes = sort_genes(block, labels.codes, labels.counts)
    fixed, n = labels.fixed, block.shape[0]
    gain, lower, upper, *shares = one_vs_rest.class_cuts(*genes, len(labels.counts), fixed.xlogx)
    entropies = fixed.xlogx[n] - fixed.xlogx[labels.counts] - fixed.xlogx[n - labels.counts]
    return [
        fixed.bits(entropies[:, None] - gain),
        fixed.bits(gain),
        thresholds(lower, upper, dtype),
        *shares,
        *(null.chances(genes, gain) if null else ()),
    ]
