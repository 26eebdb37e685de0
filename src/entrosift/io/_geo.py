"""GEO series matrix files."""

import re
from collections import defaultdict
from typing import Any

from ._body import make_sheet, parse_body
from ._cells import annotation_values
from ._dataset import Dataset, make_dataset
from ._text import Dialect, Line, find_dialect

_KEYWORD = re.compile(r'\s*"?!(series|sample)_(\w+)', re.IGNORECASE)


def is_geo(lines: list[Line]) -> bool:
    return any(_KEYWORD.match(line.text) for line in lines[:10])


def read_geo(lines: list[Line]) -> Dataset:
    sample_lines, markers = [], {}
    for index, line in enumerate(lines):
        if keyword := _KEYWORD.match(line.text):
            if keyword[1].lower() == "sample":
                sample_lines.append((keyword[2].lower(), line))
            else:
                markers[keyword[2].lower()] = index
    begin = markers.get("matrix_table_begin", len(lines))
    if begin < len(lines) and "matrix_table_end" not in markers:
        raise ValueError(
            f"ends at line {lines[-1].number} with no !series_matrix_table_end; download it again"
        )
    table = lines[begin + 1 : markers.get("matrix_table_end")]
    if len(table) < 2:
        raise ValueError(
            "this GEO series matrix has no expression table, as is usual for sequencing; read "
            "the counts from the series' supplementary files"
        )
    sheet = make_sheet(table[0], table[1:], find_dialect(table))
    texts, values = parse_body(sheet, [0])
    samples = sheet.header[1:]
    return make_dataset(
        values.T,
        samples=samples,
        genes=texts[0],
        annotations=_annotations(sample_lines, samples, sheet.dialect),
        gene_annotations={},
    )


def _annotations(
    sample_lines: list[tuple[str, Line]], samples: list[str], dialect: Dialect
) -> dict[str, Any]:
    """Characteristics go by their key, since each sample lists them in its own order."""
    characteristics: dict[str, list[str]] = defaultdict(lambda: [""] * len(samples))
    fields: dict[str, list[str]] = defaultdict(lambda: [""] * len(samples))
    for field, line in sample_lines:
        cells = dialect.split(line)[1:]
        if len(cells) < len(samples) or any(cells[len(samples) :]):
            raise ValueError(
                f"line {line.number} describes {len(cells)} samples, but the table has "
                f"{len(samples)}; download the file again"
            )
        if field == "geo_accession" and cells[: len(samples)] != samples:
            raise ValueError(
                f"line {line.number} lists other samples than the table, or in another order; "
                "download the file again"
            )
        channel = " (ch2)" if field.endswith("_ch2") else ""
        for sample, cell in enumerate(cells):
            key, colon, value = map(str.strip, cell.partition(":"))
            if field.startswith("characteristics") and key and colon:
                column = characteristics[key + channel]
            elif cell:
                column, value = fields[field], cell
            else:
                continue
            column[sample] = f"{column[sample]}; {value}" if column[sample] else value
    for field, column in fields.items():
        characteristics[f"Sample_{field}" if field in characteristics else field] = column
    return {name: annotation_values(cells) for name, cells in characteristics.items()}
