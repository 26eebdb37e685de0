"""Find the header of a plain text table, below any title and whether or not R wrote it."""

import re
from dataclasses import replace

from ._body import Sheet, make_sheet
from ._cells import looks_numeric
from ._errors import quoted
from ._names import is_id_heading
from ._text import PROBED_LINES, Dialect, Line, find_dialect, join_quoted_lines


def find_sheet(lines: list[Line]) -> tuple[Sheet, int]:
    """The table in `lines`, and the line number of its header."""
    dialect = find_dialect([line for line in lines if not line.text.startswith("#")] or lines)
    lines = [line for line in lines if line.text[0] != "#" or _has_cells(line, dialect)]
    if lines and re.fullmatch("sep=.", lines[0].text, re.IGNORECASE):
        del lines[0]
    lines = join_quoted_lines(lines, dialect)
    start = _count_title_lines(lines, dialect) if lines else 0
    if len(lines) - start < 2:
        raise ValueError("has no table; it needs a header and at least one row below it")
    sheet = make_sheet(lines[start], lines[start + 1 :], dialect)
    if not sheet.header or dialect.usual_width(sheet.rows) < 2:
        raise ValueError(
            f"line {sheet.rows[0].number} has one cell; a table needs ids and values, separated "
            "by tabs, commas or semicolons"
        )
    header_line = lines[start].number
    sheet = _complete_header(sheet, header_line)
    if len(sheet.header) < 2:
        raise ValueError(f"line {header_line} names only one column; give every column a name")
    return sheet, header_line


def _has_cells(line: Line, dialect: Dialect) -> bool:
    return dialect.delimiter in line.text.rstrip(dialect.delimiter)


def _count_title_lines(lines: list[Line], dialect: Dialect) -> int:
    rows = [dialect.split(line) for line in lines[:PROBED_LINES]]
    filled = [len(cells) - cells.count("") for cells in rows]
    width = sorted(filled)[3 * len(filled) // 4]
    start = 0
    for index, cells in enumerate(rows[:-1]):
        is_comment = cells[0].startswith("#") and filled[index] != width
        is_above_header = filled[index] < filled[index + 1] and is_id_heading(rows[index + 1][0])
        if is_comment or is_above_header or 2 * filled[index] < width:
            start = index + 1
        elif not cells[0] or filled[index] > 2 or filled[index] >= width:
            break
        # In a narrow table a title is as long as R's short header, but it stands apart.
        elif lines[index + 1].number > lines[index].number + 1:
            start = index + 1
    return start


def _complete_header(sheet: Sheet, header_line: int) -> Sheet:
    """R's write.table leaves out the cell above the row names."""
    rows = [sheet.dialect.split(row) for row in sheet.rows[:PROBED_LINES]]
    width = len(sheet.header)
    if 2 * sum(len(cells) > width for cells in rows) <= len(rows):
        return sheet
    overhanging = [cells for cells in rows if any(cells[width:])]
    if len(overhanging) < min(2, len(rows)):
        return sheet
    first = overhanging[0]
    if is_id_heading(sheet.header[0]) and not looks_numeric(first[0]) and looks_numeric(first[1]):
        raise ValueError(
            f"line {header_line}: the header starts with {quoted(sheet.header[0])} but is shorter "
            "than the rows; give every column a name"
        )
    return replace(sheet, header=["", *sheet.header])
