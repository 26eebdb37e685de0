"""The rows of a text table: the one parser behind every text format."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ._errors import quoted
from ._numbers import CellRun, NotANumberError, parse_numbers
from ._text import Dialect, Line

_CELLS_PER_BATCH = 50_000
_PROBED_CELLS = 1000
_GROUPED = re.compile(r"\s*[+-]?[1-9]\d{0,2}(?:[.,]\d{3})+\s*")
_HUNDREDS = re.compile(r"\s*[1-9]\d\d\s*")


@dataclass(frozen=True)
class Sheet:
    """A header and the rows under it."""

    header: list[str]
    rows: list[Line]
    dialect: Dialect

    def cells(self, row: Line) -> list[str]:
        cells = self.dialect.split(row)
        width = len(self.header)
        if len(cells) < width or any(cells[width:]):
            raise ValueError(
                f"line {row.number} has {len(cells)} cells where {width} are expected; give every "
                "row one cell per column, and quote any text that contains the separator"
            )
        return cells[:width]


def make_sheet(header: Line, rows: list[Line], dialect: Dialect) -> Sheet:
    """Spreadsheets pad a header with empty cells; those are dropped."""
    names = dialect.split(header)
    while names and not names[-1]:
        names.pop()
    return Sheet(names, rows, dialect)


def parse_body(
    sheet: Sheet, text_columns: Collection[int]
) -> tuple[dict[int, list[str]], NDArray[np.float64]]:
    """The cells of each text column, and a rows x columns matrix of all the others."""
    is_text = set(text_columns)
    textual = sorted(is_text)
    numeric = [column for column in range(len(sheet.header)) if column not in is_text]
    if not numeric or not sheet.rows:
        raise ValueError("has no table of numbers; it needs a header and rows of values")
    texts: dict[int, list[str]] = {column: [] for column in textual}
    # Every cell takes a character, so ragged rows cannot inflate the allocation.
    n_complete = sum(len(row.text) + 1 >= len(sheet.header) for row in sheet.rows)
    matrix = np.empty((n_complete, len(numeric)))
    mark = None
    step = max(1, _CELLS_PER_BATCH // len(numeric))
    for start in range(0, len(sheet.rows), step):
        batch = replace(sheet, rows=sheet.rows[start : start + step])
        columns, cells = _cut_edges(batch, numeric) or _split_all(batch, textual, numeric)
        for column, column_cells in zip(textual, columns, strict=True):
            texts[column] += column_cells
        mark = mark or _decimal_mark(batch, numeric, cells)
        try:
            values = parse_numbers(cells, decimal_comma=mark == ",")
        except NotANumberError as error:
            raise ValueError(
                f"{_describe(batch, numeric, cells, error.position)} is not a number; write it "
                f"like -1234{mark or '.'}5, or NA if it is missing"
            ) from None
        matrix[start : start + step] = values.reshape(-1, len(numeric))
    return texts, matrix


def _split_all(
    batch: Sheet, textual: list[int], numeric: list[int]
) -> tuple[list[list[str]], CellRun]:
    rows = list(map(batch.cells, batch.rows))
    numbers = [cells[column] for cells in rows for column in numeric]
    return [[cells[column] for cells in rows] for column in textual], CellRun(numbers, "\n")


def _cut_edges(batch: Sheet, numeric: list[int]) -> tuple[list[list[str]], CellRun] | None:
    """`_split_all` without an object per number, if the rows have text only at their ends."""
    delimiter, quote = batch.dialect.delimiter, batch.dialect.quote
    n_before, n_after = numeric[0], len(batch.header) - numeric[-1] - 1
    if n_before + len(numeric) + n_after != len(batch.header):
        return None
    try:
        pieces = (row.text.split(delimiter, n_before) for row in batch.rows)
        *before, middles = zip(*pieces, strict=True)
        pieces = (middle.rsplit(delimiter, n_after) for middle in middles)
        middles, *after = zip(*pieces, strict=True)
    except ValueError:
        return None
    cells = CellRun(list(middles), delimiter)
    row_ends = np.cumsum(list(map(len, middles))) + np.arange(len(middles))
    if (
        (len(before), len(after)) != (n_before, n_after)
        or quote.encode() in cells.data
        or not cells.data.isascii()
        or not np.array_equal(cells.ends[len(numeric) - 1 :: len(numeric)], row_ends)
    ):
        return None
    columns = []
    for column in before + after:
        if quote in "".join(column):
            simple = re.compile(f"{quote}[^{quote}\\\\]*{quote}|[^{quote}\\\\]*")
            if not all(map(simple.fullmatch, column)):
                return None
            column = tuple(cell.strip(quote) for cell in column)
        columns.append(list(map(str.strip, column)))
    return columns, cells


def _describe(batch: Sheet, numeric: list[int], cells: CellRun, position: int) -> str:
    row, column = divmod(position, len(numeric))
    return (
        f"line {batch.rows[row].number}, column {quoted(batch.header[numeric[column]])}: "
        f"{quoted(cells.texts()[position])}"
    )


def _decimal_mark(batch: Sheet, numeric: list[int], cells: CellRun) -> str | None:
    """The commoner mark, if any is used; a cell with the other then fails as a number."""
    usual, other = ",." if batch.dialect.delimiter == ";" else ".,"
    marks = [
        m for m in (usual, other) if m.encode() != cells.terminator and m.encode() in cells.data
    ]
    if not marks:
        return None
    mark = max(marks, key=lambda mark: cells.data.count(mark.encode()))
    texts = cells.texts(_PROBED_CELLS if mark == usual else -1)
    marked = [position for position, cell in enumerate(texts) if mark in cell]
    if not all(_GROUPED.fullmatch(texts[position]) for position in marked):
        return mark
    # Many cells like 11.588 among cells like 986 are counts, whatever the separator suggests.
    if mark == usual and (len(marked) < 10 or not any(map(_HUNDREDS.fullmatch, texts))):
        return mark
    raise ValueError(
        f"{_describe(batch, numeric, cells, marked[0])} could have a decimal mark or a thousands "
        "separator; save the table as TSV with decimal points and no thousands separators"
    )
