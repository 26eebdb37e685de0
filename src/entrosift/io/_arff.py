"""Weka's ARFF, with dense or sparse rows."""

import re
from dataclasses import dataclass
from typing import Any

from ._body import Sheet, parse_body
from ._cells import add_annotation, annotation_values, looks_numeric
from ._dataset import Dataset, make_dataset
from ._errors import quoted, some
from ._names import is_id_heading
from ._text import Dialect, Line

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(
    rf"\s*@attribute\s+({_QUOTED}|[^\s{{]++)\s*"
    r"(?:(numeric|real|integer)\b.*|(?:string|date)\b.*|\{(.*)\}\s*(?:%.*)?)",
    re.IGNORECASE,
)
# A quote that never closes takes the rest of the line, which keeps the scan linear.
_IN_QUOTES = rf"""{_QUOTED}|['"].*"""
_ITEM = re.compile(rf"(?:{_IN_QUOTES}|[^,])+")
_UP_TO_COMMENT = re.compile(rf"(?:{_IN_QUOTES}|[^%])*+")


@dataclass(frozen=True)
class _Attribute:
    name: str
    is_numeric: bool
    categories: list[str] | None


def _starts_with(line: Line, keyword: str) -> bool:
    return line.text.lstrip()[: len(keyword)].lower() == keyword


def is_arff(lines: list[Line]) -> bool:
    first = next((line for line in lines if not _starts_with(line, "%")), lines[0])
    return _starts_with(first, "@relation")


def read_arff(lines: list[Line]) -> Dataset:
    lines = [line for line in lines if not _starts_with(line, "%")]
    data = next((i for i, line in enumerate(lines) if _starts_with(line, "@data")), 0)
    attributes = [_attribute(line) for line in lines[:data] if not _starts_with(line, "@relation")]
    if not attributes or data + 1 == len(lines):
        raise ValueError("needs @attribute lines, then @data and rows; export the ARFF file again")
    rows = [_dense_row(line, attributes) for line in lines[data + 1 :]]
    quote = "'" if any("'" in row.text for row in rows) else '"'
    delimiter = "," if "," in rows[0].text else "\t"
    sheet = Sheet([a.name for a in attributes], rows, Dialect(delimiter, quote, "\\"))
    text_columns = {j for j, a in enumerate(attributes) if not a.is_numeric}
    if len(text_columns) == len(attributes):  # discretized genes, then the class
        text_columns -= {j for j, a in enumerate(attributes[:-1]) if _has_numeric_levels(a)}
    text_columns |= {j for j, a in enumerate(attributes[:1]) if is_id_heading(a.name)}
    texts, values = parse_body(sheet, text_columns)

    samples: Any = range(len(rows))
    annotations: dict[str, Any] = {}
    label_name = None
    for column, cells in texts.items():
        attribute = attributes[column]
        if isinstance(samples, range) and is_id_heading(attribute.name):
            samples = cells
            continue
        if attribute.categories is not None:
            _check_categories(attribute.name, attribute.categories, cells, rows)
        add_annotation(annotations, attribute.name, annotation_values(cells, "?"))
        if column == len(attributes) - 1:
            label_name = list(annotations)[-1]
    return make_dataset(
        values,
        samples=samples,
        genes=[a.name for j, a in enumerate(attributes) if j not in text_columns],
        annotations=annotations,
        gene_annotations={},
        label_name=label_name,
    )


def _has_numeric_levels(attribute: _Attribute) -> bool:
    return attribute.categories is not None and all(map(looks_numeric, attribute.categories))


def _unquote(text: str) -> str:
    text = text.strip()
    return re.sub(r"\\(.)", r"\1", text[1:-1]).strip() if re.fullmatch(_QUOTED, text) else text


def _attribute(line: Line) -> _Attribute:
    match = _ATTRIBUTE.fullmatch(line.text)
    if match is None:
        raise ValueError(
            f"line {line.number}: cannot read {quoted(line.text)}; write '@attribute <name>' and "
            "one of numeric, string, date or {<classes>}"
        )
    name, numeric, categories = match.groups()
    if categories is not None:
        return _Attribute(_unquote(name), False, list(map(_unquote, _ITEM.findall(categories))))
    return _Attribute(_unquote(name), numeric is not None, None)


def _dense_row(line: Line, attributes: list[_Attribute]) -> Line:
    """The row without its comment; what a sparse row omits is 0, or the first category."""
    text = line.text.strip()
    if "%" in text and (row := _UP_TO_COMMENT.match(text)):
        text = row[0].rstrip()
    if not text.startswith("{"):
        return Line(line.number, text)
    cells = [repr(a.categories[0]) if a.categories else "0" for a in attributes]
    for item in _ITEM.findall(text[1:].removesuffix("}").strip()):
        entry = re.fullmatch(r"\s*([0-9]{1,9})\s+(.+)", item)
        if entry is None or int(entry[1]) >= len(cells) or not text.endswith("}"):
            raise ValueError(
                f"line {line.number}: cannot read {quoted(item)}; write a sparse row as "
                f"{{<index> <value>, ...}} with indices below {len(cells)}"
            )
        value = _unquote(entry[2])
        cells[int(entry[1])] = value if value == entry[2].strip() else repr(value)
    return Line(line.number, ",".join(cells))


def _check_categories(name: str, categories: list[str], cells: list[str], rows: list[Line]) -> None:
    allowed = {*categories, "?"}
    for row, cell in zip(rows, cells, strict=True):
        if cell not in allowed:
            raise ValueError(
                f"line {row.number}: {quoted(cell)} is not a declared value of {quoted(name)}; "
                f"use one of {some(categories, 8)}, or ? if it is missing"
            )
