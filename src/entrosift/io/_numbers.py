"""Text to correctly rounded float64, one cell a line.

A table is parsed as one long column, so a wide table costs no more than a tall one.
"""

import math
from io import BytesIO

import numpy as np
from numpy.typing import NDArray

from ._cells import MISSING_NUMBERS

_MISSING_SPELLINGS = sorted(
    {spell(word) for word in MISSING_NUMBERS for spell in (str.lower, str.upper, str.title)}
    | {"NaN"}
)
# Up to 15 digits and a power of ten are both exact doubles, so their quotient rounds correctly.
_EXACT_DIGITS = 15


class NotANumberError(ValueError):
    def __init__(self, position: int) -> None:
        super().__init__(f"cell {position} is not a number")
        self.position = position


def parse_numbers(cells: str) -> NDArray[np.float64]:
    """The fast parsers know the common spellings; Python's has the last word on the rest."""
    data = f"0\n{cells}\n".encode()  # a first cell of our own: parsers treat the start specially
    try:
        try:
            return _parse_with_arrow(data)[1:]
        except ImportError:
            if _pandas_is_exact(data):
                return _parse_with_pandas(data)[1:]
    except ValueError:
        pass
    return _parse_with_python(cells)


def _parse_with_arrow(data: bytes) -> NDArray[np.float64]:
    import pyarrow as pa
    from pyarrow import csv

    table = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(column_names=["value"], use_threads=False, block_size=len(data) + 1),
        csv.ParseOptions(quote_char=False, ignore_empty_lines=False),
        csv.ConvertOptions(column_types={"value": pa.float64()}, null_values=_MISSING_SPELLINGS),
    )
    return table.column(0).to_numpy()


def _pandas_is_exact(data: bytes) -> bool:
    if b"e" in data or b"E" in data or b"," in data:
        return False
    digits = np.frombuffer(data.translate(None, b"-."), np.uint8)
    line_ends = np.flatnonzero(digits == ord("\n"))
    return bool(np.diff(line_ends).max() <= _EXACT_DIGITS + 1)


def _parse_with_pandas(data: bytes) -> NDArray[np.float64]:
    import pandas as pd

    frame = pd.read_csv(
        BytesIO(data),
        header=None,
        dtype=np.float64,
        quoting=3,  # csv.QUOTE_NONE
        skip_blank_lines=False,
        keep_default_na=False,
        na_values=_MISSING_SPELLINGS,
        low_memory=False,
    )
    return frame[0].to_numpy()


def _parse_with_python(cells: str) -> NDArray[np.float64]:
    values: list[float] = []
    # float() would read 1_2 as 12.
    for cell in cells.replace("_", "!").replace("\u2212", "-").split("\n"):
        try:
            values.append(float(cell))
        except ValueError:
            if cell.strip().lower() not in MISSING_NUMBERS:
                raise NotANumberError(len(values)) from None
            values.append(math.nan)
    return np.array(values)
