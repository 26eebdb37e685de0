"""The rows of a text table: the one parser behind every text format."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ._errors import quoted
from ._numbers import NotANumberError, parse_numbers
from ._text import Dialect, Line

_CELLS_PER_BATCH = 100_000
_SWAP_MARKS = str.maketrans(",.", ".,")
_COULD_BE_GROUPED = re.compile(r"\s*[+-]?[1-9]\d{0,2}[.,]\d{3}\s*")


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
    text_rows, number_rows = _separate(sheet, textual, numeric)
    texts = dict(zip(textual, map(list, zip(*text_rows, strict=True)), strict=True))
    return texts, _to_matrix(sheet, numeric, number_rows)


def _separate(
    sheet: Sheet, textual: list[int], numeric: list[int]
) -> tuple[list[list[str]], list[str]]:
    """Per row: its text cells, and its numeric cells as one string with a cell a line."""
    delimiter, quote = sheet.dialect.delimiter, sheet.dialect.quote
    n_before, n_after = numeric[0], len(sheet.header) - numeric[-1] - 1
    text_at_edges = n_before + n_after == len(textual)
    text_rows, number_rows = [], []
    for row in sheet.rows:
        # The usual row has text only at its ends, and its numbers need not become objects.
        *before, middle = row.text.split(delimiter, n_before)
        middle, *after = middle.rsplit(delimiter, n_after)
        edges = before + after
        usual = (
            text_at_edges
            and len(edges) == len(textual)
            and quote not in middle
            and middle.count(delimiter) + 1 == len(numeric)
        )
        if usual and quote in row.text:
            edges = sheet.dialect.split(Line(row.number, delimiter.join(edges)))
            usual = not any(cell.count(quote) % 2 for cell in before + after)
        if usual and len(edges) == len(textual):
            text_rows.append([cell.strip() for cell in edges])
            number_rows.append(middle.replace(delimiter, "\n"))
        else:
            cells = sheet.cells(row)
            text_rows.append([cells[column] for column in textual])
            number_rows.append("\n".join([cells[column] for column in numeric]))
    return text_rows, number_rows


def _has_decimal_commas(sheet: Sheet, number_rows: list[str]) -> bool:
    """The commoner mark is the decimal one; a cell with the other then fails as a number."""
    n_rows_with = {mark: sum(mark in row for row in number_rows) for mark in ".,"}
    expected, other = (",", ".") if sheet.dialect.delimiter == ";" else (".", ",")
    if n_rows_with[other] <= n_rows_with[expected]:
        return expected == ","
    doubtful = None
    for row, numbers in zip(sheet.rows, number_rows, strict=True):
        for cell in numbers.split("\n"):
            if other in cell:
                if cell.count(other) == 1 and not _COULD_BE_GROUPED.fullmatch(cell):
                    return other == ","
                doubtful = doubtful or f"line {row.number}: {quoted(cell)}"
    raise ValueError(
        f"{doubtful} could have a decimal mark or a thousands separator; save the table as TSV "
        "with decimal points and no thousands separators"
    )


def _to_matrix(sheet: Sheet, numeric: list[int], number_rows: list[str]) -> NDArray[np.float64]:
    decimal_commas = _has_decimal_commas(sheet, number_rows)
    matrix = np.empty((len(number_rows), len(numeric)))
    step = max(1, _CELLS_PER_BATCH // len(numeric))
    for start in range(0, len(number_rows), step):
        cells = "\n".join(number_rows[start : start + step])
        try:
            values = parse_numbers(cells.translate(_SWAP_MARKS) if decimal_commas else cells)
        except NotANumberError as error:
            row, column = divmod(error.position, len(numeric))
            cell = cells.split("\n")[error.position]
            raise ValueError(
                f"line {sheet.rows[start + row].number}, column "
                f"{quoted(sheet.header[numeric[column]])}: {quoted(cell)} is not a number; write "
                f"it like {'-1234,5' if decimal_commas else '-1234.5'}, or NA if it is missing"
            ) from None
        matrix[start : start + step] = values.reshape(-1, len(numeric))
    return matrix
