"""Text to correctly rounded float64.

A batch of rows is parsed as one long run of cells, so a wide table costs no more than a tall one.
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


class CellRun:
    """Cells in one buffer, each followed by `terminator`; `ends` are the terminators' offsets."""

    def __init__(self, pieces: list[str], terminator: str) -> None:
        self.terminator = terminator.encode()
        self.data = terminator.join([*pieces, ""]).encode()
        self.ends = np.flatnonzero(np.frombuffer(self.data, np.uint8) == ord(terminator))

    def texts(self, most: int = -1) -> list[str]:
        return self.data.decode().split(self.terminator.decode(), most)[:-1]


def parse_numbers(cells: CellRun, decimal_comma: bool) -> NDArray[np.float64]:
    """The fast parsers know the common spellings; Python's has the last word on the rest."""
    data, terminator = cells.data, cells.terminator
    if decimal_comma:
        swap = bytes.maketrans(b",.", b".,")
        data, terminator = data.translate(swap), terminator.translate(swap)
    try:
        try:
            return _parse_with_arrow(data, terminator, cells.ends)
        except ImportError:
            if _pandas_is_exact(data, cells.ends):
                return _parse_with_pandas(data, terminator)
    except ValueError:
        pass
    return _parse_with_python(data.decode(), terminator.decode())


def _parse_with_arrow(
    data: bytes, terminator: bytes, ends: NDArray[np.intp]
) -> NDArray[np.float64]:
    import pyarrow as pa
    import pyarrow.compute as pc

    offsets = np.arange(0, -len(ends) - 1, -1, dtype=np.int64)
    offsets[1:] += ends + 1
    buffers = pa.py_buffer(offsets), pa.py_buffer(data.translate(None, terminator))
    texts = pa.LargeStringArray.from_buffers(len(ends), *buffers)
    # No spelling of missing ends in a digit, so few cells need looking up.
    missing = np.frombuffer(data, np.uint8).take(ends - 1) - np.uint8(ord("0")) > 9
    if missing.any():
        spellings = pa.array(_MISSING_SPELLINGS, pa.large_string())
        known = pc.is_in(texts.filter(pa.array(missing)), spellings)
        missing[missing] = known.to_numpy(zero_copy_only=False)
        valid = pa.py_buffer(np.packbits(~missing, bitorder="little"))
        texts = pa.LargeStringArray.from_buffers(len(ends), *buffers, valid)
    return texts.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _pandas_is_exact(data: bytes, ends: NDArray[np.intp]) -> bool:
    longest = np.diff(ends, prepend=-1).max() - 1
    return bool(longest <= _EXACT_DIGITS) and b"e" not in data and b"E" not in data


def _parse_with_pandas(data: bytes, terminator: bytes) -> NDArray[np.float64]:
    import pandas as pd

    frame = pd.read_csv(
        BytesIO(b"0" + terminator + data),  # an empty first line would read as no columns
        sep="\r",  # in no line, so there is one column
        lineterminator=terminator.decode(),
        header=None,
        dtype=np.float64,
        quoting=3,  # csv.QUOTE_NONE
        skip_blank_lines=False,
        keep_default_na=False,
        na_values=_MISSING_SPELLINGS,
        low_memory=False,
    )
    return frame[0].to_numpy()[1:]


def _parse_with_python(text: str, terminator: str) -> NDArray[np.float64]:
    values: list[float] = []
    # float() would read 1_2 as 12.
    for cell in text.replace("_", "!").replace("\u2212", "-").split(terminator)[:-1]:
        try:
            values.append(float(cell))
        except ValueError:
            if cell.strip().lower() not in MISSING_NUMBERS:
                raise NotANumberError(len(values)) from None
            values.append(math.nan)
    return np.array(values)
