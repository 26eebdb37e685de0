"""Some of the samples of another source."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from entrosift._blocks import Panel, SparseBlock, cut_block
from entrosift._sources.base import PANEL_BYTES, PanelFunction, Result, Source, map_in_turn
from entrosift._sources.sparse import panel_edges


class RowSubset(Source):
    def __init__(self, whole: Source, rows: NDArray[np.intp]) -> None:
        super().__init__((len(rows), whole.shape[1]), whole.dtype)
        self.genes, self.is_sparse, self.n_bytes = whole.genes, whole.is_sparse, whole.n_bytes
        self.in_memory, self._whole = whole.in_memory, whole
        self._pieces = partial(_pieces, rows=rows, width=self.panel_width(8))

    def panels(self, n_threads: int) -> Iterator[Panel]:
        for panel in self._whole.panels(n_threads):
            yield from self._pieces(panel)

    def map_panels(
        self, function: PanelFunction[Result], n_threads: int, advance: Callable[[int], None]
    ) -> list[Result]:
        # The rows are taken wherever the whole source has its panels, which may be a cluster.
        in_pieces = partial(_in_pieces, function, self._pieces)
        return self._whole.map_panels(in_pieces, n_threads, advance)


def _pieces(panel: Panel, rows: NDArray[np.intp], width: int) -> Iterator[Panel]:
    if not isinstance(panel, SparseBlock):
        for first in range(0, panel.shape[1], width):
            yield panel[rows, first : first + width]
        return
    for first, stop in pairwise(panel_edges(np.diff(panel.start), PANEL_BYTES // 16)):
        block = cut_block(panel, first, stop, dense=False)
        if isinstance(block, SparseBlock):
            kept = block.to_scipy()[rows]
            yield SparseBlock(kept.data, kept.indices, kept.indptr, len(rows))
        else:
            yield block[rows]


def _in_pieces(
    function: PanelFunction[Result],
    pieces: Callable[[Panel], Iterator[Panel]],
    panel: Panel,
    offset: int,
    n_threads: int,
    advance: Callable[[int], None],
) -> list[Result]:
    return map_in_turn(function, pieces(panel), offset, n_threads, advance)
