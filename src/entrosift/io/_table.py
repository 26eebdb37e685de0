"""A plain table, and the evidence for which way round it is."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from numpy.typing import NDArray

from ._dataset import Dataset, make_dataset
from ._errors import some
from ._names import (
    is_class_heading,
    is_gene_heading,
    is_sample_heading,
    look_like_genes,
    look_like_samples,
)

if TYPE_CHECKING:
    from ._labels import Labels

Axis = Literal["rows", "columns"]


@dataclass(frozen=True)
class Table:
    """Numbers as the file lays them out. `corner` is the heading of the row ids."""

    values: NDArray[Any]
    row_ids: list[str] | None
    column_ids: list[str]
    corner: str
    row_notes: dict[str, Any]
    column_notes: dict[str, Any]

    def ids(self, axis: Axis) -> list[str]:
        if axis == "columns":
            return self.column_ids
        return self.row_ids or list(map(str, range(len(self.values))))

    def to_dataset(self, samples_in: Axis) -> Dataset:
        in_rows = samples_in == "rows"
        return make_dataset(
            self.values if in_rows else self.values.T,
            samples=self.ids(samples_in),
            genes=self.ids("columns" if in_rows else "rows"),
            annotations=self.row_notes if in_rows else self.column_notes,
            gene_annotations=self.column_notes if in_rows else self.row_notes,
        )


def find_samples(table: Table, labels: Labels | None, label_name: str | None) -> Axis:
    """The axis that the labels point to, or failing that the table's own names."""
    candidates = _axes_by_labels(table, labels, label_name)
    if len(candidates) != 1:
        candidates = _axes_by_names(table)
    if not candidates and labels is not None and labels.by_position:
        candidates = _axes(*(length == len(labels.frame) for length in table.values.shape))
    if len(candidates) == 1:
        return candidates[0]
    raise ValueError(
        f"cannot tell whether the samples are the rows ({some(table.ids('rows'))}) or the columns "
        f"({some(table.column_ids)}); set samples_in (--samples-in) to 'rows' or 'columns', or "
        "give labels (--labels) with sample ids"
    )


def _axes(rows: bool, columns: bool) -> list[Axis]:
    found: dict[Axis, bool] = {"rows": rows, "columns": columns}
    return [axis for axis in found if found[axis]]


def _axes_by_labels(table: Table, labels: Labels | None, name: str | None) -> list[Axis]:
    rows, columns = table.ids("rows"), table.column_ids
    if labels is None:
        a_column = name in table.row_notes
        a_row = name in table.column_notes or name in (table.row_ids or ())
        if name is not None and not (a_column or a_row):
            known = [*table.row_notes, *table.column_notes]
            raise ValueError(
                f"no row, column or file is named {some([name])}; give labels (--labels) a file "
                f"of labels or a name in the table (its annotations: {some(known, 40)})"
            )
        return _axes(a_column, a_row)
    if labels.by_position:
        return []
    labelled = set(labels.frame.index)
    in_rows, in_columns = (len(labelled.intersection(ids)) for ids in (rows, columns))
    if not in_rows and not in_columns:
        raise ValueError(
            f"the ids in {labels.source} ({some(labels.frame.index)}) match neither the rows "
            f"({some(rows)}) nor the columns ({some(columns)}); use the same sample ids in both"
        )
    # An axis that is labelled in full comes first; a partial match ends in an error about ids.
    complete = _axes(in_rows == len(set(rows)), in_columns == len(set(columns)))
    best = _axes(in_rows >= in_columns, in_columns >= in_rows)
    return best if complete in ([], best) else []


def _axes_by_names(table: Table) -> list[Axis]:
    rows, columns = table.row_ids or [], table.column_ids
    return _axes(
        rows=is_sample_heading(table.corner)
        or look_like_samples(rows)
        or look_like_genes(columns)
        or any(map(is_class_heading, table.row_notes)),
        columns=is_gene_heading(table.corner)
        or look_like_genes(rows)
        or look_like_samples(columns)
        or any(map(is_class_heading, [*table.column_notes, *rows[:1], *rows[-1:]])),
    )
