"""CSV, TSV and featureCounts tables: tell names and annotations from measurements."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from ._body import Sheet, parse_body
from ._cells import (
    add_annotation,
    annotation_values,
    first_stray_word,
    is_plain_integer,
    is_word,
    looks_numeric,
)
from ._errors import quoted
from ._layout import find_sheet
from ._names import (
    annotation_columns,
    are_row_numbers,
    find_id_column,
    is_id_heading,
    look_like_genes,
)
from ._table import Table
from ._text import Line

_VOTING_ROWS = 50
_DECISIVE_LEAD = 3


def read_delimited(lines: list[Line], label: str | None, label_ids: Collection[str]) -> Table:
    """`label` names a column to keep out of the matrix; `label_ids` are known sample ids."""
    sheet, header_line = find_sheet(lines)
    header = sheet.header
    wordy_rows = _outer_rows_without_numbers(sheet)
    voters = [row for row in sheet.rows if row not in wordy_rows] if wordy_rows else sheet.rows
    probe = [sheet.cells(row) for row in voters[:_VOTING_ROWS]]
    named_columns = annotation_columns(header, label)
    text_columns = _word_columns(probe, len(header)) | named_columns
    text_columns |= {column for column, heading in enumerate(header) if not heading}
    id_column = _id_column(header, [cells[0] for cells in probe], text_columns, label, label_ids)
    if id_column is not None:
        text_columns.add(id_column)
    numeric = [column for column in range(len(header)) if column not in text_columns]
    column_ids = [header[column] for column in numeric]
    corner = "" if id_column is None else header[id_column]
    if (id_column is None or corner) and not is_id_heading(corner):
        _refuse_missing_header(column_ids, label_ids, header_line)

    column_notes: dict[str, Any] = {}
    note_lines = set()
    for row in sorted(wordy_rows):
        cells = sheet.cells(row)
        notes = [cells[column] for column in numeric]
        if sum(map(is_word, notes)) >= 2:
            name = cells[id_column or 0] or f"line {row.number}"
            add_annotation(column_notes, name, annotation_values(notes))
            note_lines.add(row.number)
    sheet = replace(sheet, rows=[row for row in sheet.rows if row.number not in note_lines])

    texts, values = parse_body(sheet, text_columns)
    row_ids = None if id_column is None else texts.pop(id_column)
    if row_ids and not any(row_ids):
        raise ValueError("the column of row names is empty; fill it in or delete it")
    if row_ids and row_ids[-1].lower() in ("total", "totals", "sum", "grand total"):
        raise ValueError(f"line {sheet.rows[-1].number} is a row of totals; delete it")
    row_notes: dict[str, Any] = {}
    for column, cells in texts.items():
        if header[column]:
            if column not in named_columns:
                _refuse_stray_words(sheet, column, cells)
            add_annotation(row_notes, header[column], annotation_values(cells))
        elif column > 0 and any(cells):
            raise ValueError(f"line {header_line}: column {column + 1} has no name; give it one")
    return Table(values, row_ids, column_ids, corner, row_notes, column_notes)


def _outer_rows_without_numbers(sheet: Sheet) -> set[Line]:
    """Rows at the top or the bottom that may be annotations, such as a row of classes."""
    found = set()
    for rows in sheet.rows, reversed(sheet.rows):
        for row in rows:
            if any(map(looks_numeric, sheet.cells(row)[1:])):
                break
            found.add(row)
    return set() if len(found) == len(sheet.rows) else found


def _word_columns(rows: list[list[str]], width: int) -> set[int]:
    """Columns where words outvote numbers, so that a stray word stays an error."""
    lead = [0] * width
    undecided = list(range(width))
    for cells in rows:
        for column in undecided:
            lead[column] += -1 if looks_numeric(cells[column]) else is_word(cells[column])
        undecided = [column for column in undecided if abs(lead[column]) < _DECISIVE_LEAD]
    return {column for column in range(width) if lead[column] > 0}


def _id_column(
    header: list[str],
    cells: list[str],
    text_columns: set[int],
    label: str | None,
    label_ids: Collection[str],
) -> int | None:
    corner = header[0]
    column = find_id_column(header, cells, label)
    if column is not None or 0 in annotation_columns(header[:1], label):
        return column
    if 0 in text_columns:
        return 0
    if not all(map(str.isdigit, cells)) or len(set(cells)) < len(cells):
        return None
    # Distinct whole numbers: ids, or the counts of a first gene in a table without ids?
    if re.sub(r"\d", "", corner) == re.sub(r"\d", "", header[1]) or look_like_genes([corner]):
        return None
    if (
        are_row_numbers(cells)
        or not all(map(is_plain_integer, cells))
        or all(cell in label_ids for cell in cells)
    ):
        return 0
    raise ValueError(
        f"the first column, {quoted(corner)}, could hold ids or measurements; name it 'id' if it "
        "holds ids, or else put a column of ids before it"
    )


def _refuse_stray_words(sheet: Sheet, column: int, cells: list[str]) -> None:
    """The first rows took this column for text; the whole of it may show otherwise."""
    row = first_stray_word(cells)
    if row is not None:
        raise ValueError(
            f"line {sheet.rows[row].number}, column {quoted(sheet.header[column])}: "
            f"{quoted(cells[row])} is among numbers; write a number or NA, or name the column "
            "with labels (--labels) if it holds the classes"
        )


def _refuse_missing_header(column_ids: list[str], label_ids: Collection[str], line: int) -> None:
    numbers = [name for name in column_ids if looks_numeric(name) and not re.match(r"0\d", name)]
    if numbers and not any(map(is_word, column_ids)) and numbers[0] not in label_ids:
        raise ValueError(
            f"line {line} holds numbers, not column names; add a header, or if this is the "
            "header, start it with a cell 'gene' or 'sample' above the row names"
        )
