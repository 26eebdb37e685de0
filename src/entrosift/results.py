"""What the methods return."""

from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from entrosift._limits import check_count

if TYPE_CHECKING:
    import pandas as pd

_ROWS_SHOWN = 10


class Table:
    """Shows a heading and the first rows, in a terminal or a notebook."""

    def _preview(self) -> tuple[str, "pd.DataFrame"]:
        raise NotImplementedError

    def __repr__(self) -> str:
        heading, frame = self._preview()
        return f"{heading}\n{frame.to_string(**_FORMAT)}" if len(frame) else heading

    def _repr_html_(self) -> str:
        heading, frame = self._preview()
        return f"<p>{escape(heading)}</p>{frame.to_html(escape=True, **_FORMAT)}"


_FORMAT: dict[str, Any] = {"float_format": "{:.6g}".format, "index_names": False}


class Ranking(Table):
    """A score for every gene. Arrays are in column order; those that do not apply are None.

    Attributes
    ----------
    measure : what `score` measures; "info" is better when lower, all others when higher
    score, gain : in bits, except for ratios and forest importances
    threshold : `x <= threshold` is the scored split; NaN if the gene has none
    p_value, log10_p, q_value, p_method : see `rank`
    share_in, share_out : see `markers`
    p_adjusted : see `permutation_test`
    """

    _COLUMNS = (
        "gain",
        "threshold",
        "share_in",
        "share_out",
        "p_value",
        "log10_p",
        "q_value",
        "p_method",
        "p_adjusted",
    )
    gain: NDArray[np.float64] | None = None
    threshold: NDArray[np.float64] | None = None
    share_in: NDArray[np.float64] | None = None
    share_out: NDArray[np.float64] | None = None
    p_value: NDArray[np.float64] | None = None
    log10_p: NDArray[np.float64] | None = None
    q_value: NDArray[np.float64] | None = None
    p_method: NDArray[Any] | None = None
    p_adjusted: NDArray[np.float64] | None = None

    def __init__(
        self, measure: str, score: NDArray[np.float64], names: Any = None, **columns: NDArray[Any]
    ) -> None:
        self.measure = measure
        self.score = score
        self._names = names
        vars(self).update(columns)

    def __len__(self) -> int:
        return len(self.score)

    @cached_property
    def names(self) -> NDArray[Any]:
        """The genes' names, or their column numbers if X had none."""
        return np.arange(len(self)) if self._names is None else np.asarray(self._names)

    @cached_property
    def order(self) -> NDArray[np.intp]:
        """Column numbers, best first. Among equal scores the lowest column comes first."""
        order = stable_order(self.score if self.measure == "info" else -self.score)
        if self.share_in is not None and self.share_out is not None:
            higher = (self.share_in > self.share_out)[order]
            order = np.concatenate([order[higher], order[~higher]])
        return order

    def top(self, k: int = 10) -> NDArray[Any]:
        """The names of the best `k` genes, best first."""
        return self.names[self.order[: check_count("k", k, 0)]]

    def to_frame(self, k: int | None = None) -> "pd.DataFrame":
        """A table of all genes or the best `k`, best first, indexed by rank from 1."""
        import pandas as pd

        order = self.order if k is None else self.order[: check_count("k", k, 0)]
        table = {"gene": self.names[order], "column": order, "score": self.score[order]}
        for name in self._COLUMNS:
            if (values := getattr(self, name)) is not None:
                table[name] = values[order]
        return pd.DataFrame(table, index=pd.RangeIndex(1, len(order) + 1, name="rank"))

    def _preview(self) -> tuple[str, "pd.DataFrame"]:
        better = "lower" if self.measure == "info" else "higher"
        heading = f"Ranking of {len(self):,} genes by {self.measure} ({better} is better)"
        return heading, self.to_frame(_ROWS_SHOWN)


def stable_order(keys: NDArray[np.float64]) -> NDArray[np.intp]:
    """A stable argsort, from two of NumPy's unstable sorts, which are vectorised."""
    order = keys.argsort()
    ascending = keys[order]
    places = np.zeros(len(keys), dtype=np.int64)
    np.cumsum(ascending[1:] != ascending[:-1], out=places[1:])
    places <<= 32
    places |= order
    places.sort()
    return (places & 0xFFFFFFFF).astype(np.intp, copy=False)


class Selection(Table):
    """Genes in the order picked.

    Attributes
    ----------
    indices, names, scores : each gene's column, name, and the criterion's value when picked
    terms : the quantities behind each score, by name
    stop_reason : why no further gene was picked
    """

    def __init__(
        self,
        method: str,
        indices: NDArray[np.intp],
        names: NDArray[Any],
        scores: NDArray[np.float64],
        terms: dict[str, NDArray[Any]],
        stop_reason: str,
    ) -> None:
        self.method = method
        self.indices = indices
        self.names = names
        self.scores = scores
        self.terms = terms
        self.stop_reason = stop_reason

    def __len__(self) -> int:
        return len(self.indices)

    def to_frame(self) -> "pd.DataFrame":
        """One row per pick with its terms, indexed by step from 1."""
        import pandas as pd

        table = {"gene": self.names, "column": self.indices, "score": self.scores, **self.terms}
        return pd.DataFrame(table, index=pd.RangeIndex(1, len(self) + 1, name="step"))

    def _preview(self) -> tuple[str, "pd.DataFrame"]:
        heading = f"Selection of {len(self)} genes by {self.method}; stopped as {self.stop_reason}"
        return heading, self.to_frame().head(5 * _ROWS_SHOWN)
