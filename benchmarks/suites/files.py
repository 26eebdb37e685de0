"""Reading text tables."""

import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import entrosift as es
from benchmarks.data import Settings
from benchmarks.report import Table
from benchmarks.timing import compare


def run(settings: Settings) -> Iterator[Table]:
    X, rows = settings.dense(200, 20_000, dtype="f8").X, []
    cells = {"full precision": X, "4 decimals": X.round(4), "counts": np.exp(2 * X + 3).astype(int)}
    cases = [*product(cells, ("columns", "rows"), [".tsv"]), ("4 decimals", "columns", ".tsv.gz")]
    with tempfile.TemporaryDirectory() as folder:
        for kind, axis, ending in cases:
            frame, path = pd.DataFrame(cells[kind]).add_prefix("g"), Path(folder) / f"x{ending}"
            frame = frame.add_prefix("s", axis=0) if axis == "rows" else frame.T.add_prefix("s")
            frame.to_csv(path, sep="\t")
            ours = partial(es.io.read, path, samples_in=axis)
            np.testing.assert_array_equal(ours().X, cells[kind])
            theirs = {"pandas.read_csv": partial(pd.read_csv, path, sep="\t", index_col=0)}
            name = f"{len(frame):,} rows x {frame.shape[1]:,}, {kind}, {ending}"
            rows.append(compare(settings, "`io.read`", name, ours, theirs))
    yield Table("files", rows)
