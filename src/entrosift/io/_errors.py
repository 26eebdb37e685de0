"""The wording of errors, and the limits that every reader shares."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

FilePath = str | os.PathLike[str]

MAX_SAMPLES = 2**24
MAX_GENES = 100_000_000


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Put the file's name before any ValueError, and keep the message on one line."""
    try:
        yield
    except ValueError as error:
        raise ValueError(" ".join(f"{os.fspath(path)}: {error}".splitlines())) from error


@contextmanager
def decoding(format_name: str) -> Iterator[None]:
    """Around calls to the library of an optional format, which may raise anything if damaged."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"reading {format_name} needs the 'io' extra: pip install 'entrosift[io]' ({error})"
        ) from error
    except Exception as error:
        raise ValueError(
            f"cannot be read as {format_name} ({str(error)[:200]}); download or export it again"
        ) from error


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 80 else text[:77] + "...")


def some(values: Collection[Any], most: int = 3) -> str:
    shown = ", ".join(map(quoted, islice(values, most))) or "none"
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def check_size(n_samples: int, n_genes: int) -> None:
    for count, limit, unit in (n_samples, MAX_SAMPLES, "samples"), (n_genes, MAX_GENES, "genes"):
        if count > limit:
            raise ValueError(f"{count:,} {unit} is past the limit of {limit:,}; use a subset")
