"""`rank` on dense matrices, on each instruction set."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_selection import f_classif, mutual_info_classif

import entrosift as es
from benchmarks import peers
from benchmarks.data import Matrix, Settings
from benchmarks.report import Table
from benchmarks.timing import Ratio, SelfTimed, compare, one_round, race
from entrosift._kernels import AVAILABLE

SHAPES = [(38, 7129), (128, 12_625), (200, 54_675), (1000, 20_000), (10_000, 2000), (100_000, 200)]
KINDS = [(2, "f4"), (2, "f8"), (4, "f4"), (10, "f4")]


def run(settings: Settings) -> Iterator[Table]:
    synthetic = (settings.dense(*shape, *kind) for kind in KINDS for shape in SHAPES)
    counts = (settings.counts(*shape) for shape in SHAPES[1::2])
    real = map(settings.real, ("golub", "all", "khan", "colon"))
    matrices = filter(None, chain(synthetic, counts, real, [settings.own]))
    yield Table("rank", [_row(settings, matrix) for matrix in matrices])
    cases = [(*shape, *kind) for kind in KINDS[:2] + KINDS[3:] for shape in SHAPES[1::2]]
    yield Table("instruction sets", [_on_each_set(settings, case) for case in cases])


def check(X: Any, y: Any) -> None:
    """Stops the benchmark if a sample of the genes differs from the NumPy sweep."""
    genes = np.linspace(0, X.shape[1] - 1, min(500, 1 + 2_000_000 // len(y))).astype(int)
    values = X[:, genes].toarray() if sparse.issparse(X) else X[:, genes]
    complete = ~np.isnan(values).any(axis=0)
    expected = peers.argsort_sweep(values[:, complete], y)
    np.testing.assert_allclose(es.rank(X, y).score[genes[complete]], expected, rtol=0, atol=1e-9)


def _row(settings: Settings, matrix: Matrix) -> dict[str, Any]:
    X, y, _ = matrix
    check(X, y)
    others: dict[str, Any] = {"stump": peers.stump(X, y)}
    if not sparse.issparse(X) and np.isfinite(X).all():
        others |= {
            "argsort sweep": peers.on_slice(peers.argsort_sweep, X, y, 2_000_000 // len(y)),
            "f_classif": lambda: f_classif(X, y),
            "mutual_info_classif": peers.on_slice(mutual_info_classif, X, y, 2000 // len(y)),
            "np.sort": lambda: np.sort(X, axis=0),
        }
    return compare(settings, "`rank`", matrix, lambda: es.rank(X, y, n_jobs=1), others)


def _on_each_set(settings: Settings, case: tuple[Any, ...]) -> dict[str, Any]:
    def seconds(name: str) -> float:
        code = f"from {__name__} import _time_here; _time_here({settings.quick}, *{case})"
        environment = os.environ | {"ENTROSIFT_SIMD": name}
        return float(subprocess.check_output([sys.executable, "-c", code], env=environment))

    matrix = settings.dense(*case)
    contenders: dict[str, Any] = {name: SelfTimed(partial(seconds, name)) for name in AVAILABLE}
    times = race(settings, contenders | {"stump": peers.stump(matrix.X, matrix.y)}, budget=0)
    return {"input": str(matrix)} | {
        name: Ratio(times["stump"] / times[name]) for name in AVAILABLE
    }


def _time_here(quick: bool, *case: Any) -> None:
    X, y, _ = Settings(quick).dense(*case)
    check(X, y)
    print(one_round(lambda: es.rank(X, y, n_jobs=1)))
