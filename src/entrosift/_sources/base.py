"""What every kind of matrix offers to the scheduler."""

from collections.abc import Callable, Iterator, Set
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from entrosift._blocks import Panel, SparseBlock, cut_block
from entrosift._limits import check_size

Result = TypeVar("Result")
# Takes a panel, its first column, a thread count and a callback for finished genes.
PanelFunction: TypeAlias = Callable[[Panel, int, int, Callable[[int], None]], list[Result]]

# The size of a panel that has to be copied or read.
PANEL_BYTES = 16 << 20


class Source:
    """A samples x genes matrix that hands out panels: ranges of whole genes, in memory."""

    genes: Any = None  # names, where the matrix has them
    samples: Any = None
    is_sparse = False
    in_memory = True

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        if len(shape) != 2:
            cure = "For a single gene pass X.reshape(-1, 1)" if len(shape) == 1 else "Pass a table"
            raise ValueError(f"X must be samples x genes, but has shape {shape}. {cure}")
        if 0 in shape:
            raise ValueError(f"X is empty: it has {shape[0]} samples and {shape[1]} genes")
        check_size(*shape)
        self.shape = (int(shape[0]), int(shape[1]))
        self.dtype = np.dtype(dtype)
        if self.dtype.kind not in "biuf":
            raise ValueError(f"X must hold real numbers, not {self.dtype}")
        self.n_bytes = self.shape[0] * self.shape[1] * self.dtype.itemsize

    def panels(self, n_threads: int) -> Iterator[Panel]:
        raise NotImplementedError

    def map_panels(
        self, function: PanelFunction[Result], n_threads: int, advance: Callable[[int], None]
    ) -> list[Result]:
        return map_in_turn(function, self.panels(n_threads), 0, n_threads, advance)

    def take(self, columns: Any, dense: bool = False) -> Any:
        """A few columns, as a matrix in memory."""
        wanted, place = np.unique(columns, return_inverse=True)
        parts, offset = [], 0
        for panel in self.panels(1):
            inside = wanted[(wanted >= offset) & (wanted < offset + panel.shape[1])] - offset
            parts += [cut_block(panel, gene, gene + 1, dense) for gene in inside]
            offset += panel.shape[1]
            if len(parts) == len(wanted):
                break
        if not any(isinstance(part, SparseBlock) for part in parts):
            return np.hstack([parts[i] for i in place])  # type: ignore[misc]
        from scipy import sparse

        columns = [part.to_scipy() if isinstance(part, SparseBlock) else part for part in parts]
        return sparse.hstack([sparse.csc_array(columns[i]) for i in place], format="csc")

    def positions(self, columns: Any) -> NDArray[np.intp]:
        """Column numbers from numbers, names or a mask."""
        n_genes = self.shape[1]
        chosen = np.atleast_1d(sorted(columns) if isinstance(columns, Set) else columns)
        if chosen.dtype == bool and chosen.shape == (n_genes,):
            return np.flatnonzero(chosen)
        if chosen.ndim == 1 and (chosen.dtype.kind in "iu" or not len(chosen)):
            outside = chosen[(chosen < -n_genes) | (chosen >= n_genes)]
            if len(outside):
                raise ValueError(f"there is no column {outside[0]}: X has {n_genes}")
            return chosen.astype(np.intp) % n_genes
        if chosen.ndim != 1 or chosen.dtype.kind not in "OUT":
            raise ValueError(f"columns must be positions, names, or a mask of length {n_genes}")
        places: dict[Any, list[int]] = {}
        for column, name in enumerate(self.names.tolist()):
            places.setdefault(name, []).append(column)
        for name in chosen.tolist():
            if name not in places:
                raise ValueError(f"X has no gene named {name!r}")
            if len(places[name]) > 1:
                raise ValueError(f"{name!r} names columns {places[name]}: choose one by position")
        return np.array([places[name][0] for name in chosen.tolist()], dtype=np.intp)

    def panel_width(self, itemsize: int) -> int:
        """How many genes of a dense matrix to copy at a time."""
        width = max(1, PANEL_BYTES // (self.shape[0] * itemsize))
        return width - width % 64 or width - width % 16 or width

    @property
    def names(self) -> NDArray[Any]:
        """The genes' names, or their positions if they have none."""
        return np.arange(self.shape[1]) if self.genes is None else np.asarray(self.genes)

    def check_genes(self, n_genes: int, names: Any, owner: str) -> None:
        """Refuse a matrix whose genes are not those that `owner` was made for."""
        if self.shape[1] != n_genes:
            raise ValueError(f"X has {self.shape[1]} genes, but {owner} {n_genes}")
        if names is None or self.genes is None:
            return
        differs = np.flatnonzero(self.names.astype(object) != np.asarray(names, dtype=object))
        if len(differs):
            raise ValueError(
                f"X has gene {self.describe(differs[0])}, but {owner} "
                f"{str(np.asarray(names)[differs[0]])!r}. Pass the same genes in the same order"
            )

    def describe(self, column: int) -> str:
        if self.genes is None:
            return f"in column {column}"
        return f"{str(self.names[column])!r} (column {column})"


def map_in_turn(
    function: PanelFunction[Result],
    panels: Iterator[Panel],
    offset: int,
    n_threads: int,
    advance: Callable[[int], None],
) -> list[Result]:
    results: list[Result] = []
    for panel in panels:
        results += function(panel, offset, n_threads, advance)
        offset += panel.shape[1]
        del panel  # before the next one is loaded
    return results
