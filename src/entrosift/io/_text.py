"""From a file to numbered lines, and from a line to cells."""

import csv
import gzip
import re
import zlib
from collections import Counter
from dataclasses import dataclass
from io import TextIOWrapper
from typing import NamedTuple

from ._errors import FilePath

PROBED_LINES = 30
_CONTENT = re.compile(r'[^\s,;"]')
_QUOTED = re.compile(r'"[^"]*"')


class Line(NamedTuple):
    number: int
    text: str


def read_lines(path: FilePath) -> list[Line]:
    """The lines that hold more than separators, from a plain or gzipped file."""
    with open(path, "rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        try:
            _refuse_binary(stream.peek(4096))
            with TextIOWrapper(stream, encoding="utf-8-sig", errors="replace") as texts:
                lines = [
                    Line(number, text.rstrip("\n"))
                    for number, text in enumerate(texts, 1)
                    if text[0].isalnum() or _CONTENT.search(text)
                ]
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(
                f"the gzip data is cut short or corrupt ({error}); download the file again"
            ) from error
    if not lines:
        raise ValueError("the file is empty; download or export it again")
    for line in lines:
        if "\0" in line.text:
            raise ValueError(f"line {line.number} has a NUL byte; export the file again as text")
    return lines


def _refuse_binary(start: bytes) -> None:
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise ValueError("is an Excel workbook or a zip archive; save the table as CSV or TSV")
    if b"\0" in start:
        raise ValueError(
            "has NUL bytes, so it is binary or UTF-16; save the table as CSV UTF-8 or TSV"
        )


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str = '"'
    escape: str | None = None

    def split(self, line: Line) -> list[str]:
        """The cells, without their quotes and the spaces around them."""
        if self.quote not in line.text:
            return list(map(str.strip, line.text.split(self.delimiter)))
        reader = csv.reader(
            [line.text],
            delimiter=self.delimiter,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=True,
        )
        try:
            return list(map(str.strip, next(reader)))
        except csv.Error as error:
            raise ValueError(f"line {line.number}: {error}; check its quotes") from error

    def width(self, line: Line) -> int:
        return _QUOTED.sub("", line.text).count(self.delimiter) + 1

    def usual_width(self, lines: list[Line]) -> int:
        """The commonest number of cells in the first lines; the larger of two as common."""
        widths = Counter(map(self.width, lines[:PROBED_LINES]))
        return max(widths, key=lambda width: (widths[width], width))


def find_dialect(lines: list[Line]) -> Dialect:
    """The separator that gives the most lines one width, give or take R's short header."""

    def agreeing_lines(dialect: Dialect) -> int:
        usual = dialect.usual_width(lines)
        widths = map(dialect.width, lines[:PROBED_LINES])
        return sum(width > 1 and usual - width in (0, 1) for width in widths) if usual > 1 else 0

    best = max(map(Dialect, "\t;,"), key=agreeing_lines)
    return best if agreeing_lines(best) else Dialect(" ")


def join_quoted_lines(lines: list[Line], dialect: Dialect) -> list[Line]:
    """Put a row whose quoted cell has line breaks on one line."""
    open_cell = re.compile(f'(?:^|{dialect.delimiter})"(?:[^"]|"")*+$')
    joined = []
    remaining = iter(lines)
    for line in remaining:
        if '"' in line.text and line.text.count('"') % 2 and open_cell.search(line.text):
            parts = [line.text]
            for following in remaining:
                parts.append(following.text)
                if following.text.count('"') % 2:
                    break
            else:
                raise ValueError(f"line {line.number} opens a quote that never ends; close it")
            line = Line(line.number, " ".join(parts))
        joined.append(line)
    return joined
