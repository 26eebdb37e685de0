"""MDL ranking and subset selection."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import entrosift as es
from benchmarks import peers
from benchmarks.data import Matrix, Settings
from benchmarks.report import Table
from benchmarks.timing import compare

_MOST_GENES_FOR_FAST_SELECT = 2000  # it fills a genes x genes matrix


def run(settings: Settings) -> Iterator[Table]:
    matrices = [settings.microarray(), settings.dense(1000, 5000, 4)]
    matrices += [] if settings.quick else [settings.dense(62, 2000), settings.dense(20_000, 500)]
    yield Table("selection", [row for matrix in matrices for row in _rows(settings, matrix)])


def _rows(settings: Settings, matrix: Matrix) -> Iterator[dict[str, Any]]:
    X, y, _ = matrix
    stump = {"stump": peers.stump(X, y)}
    if weka := peers.weka(X, y):
        # Rounding makes Weka choose among equally good cuts differently in a few genes.
        assert np.isclose(weka.run()[0], es.rank_mdl(X, y).score, atol=1e-9).mean() > 0.99
    others: dict[str, Any] = stump | {"Weka": weka and weka.timed()}
    yield compare(settings, "`rank_mdl`", matrix, partial(es.rank_mdl, X, y, n_jobs=1), others)

    levels = es.discretize(X, method="std").transform(X)
    binned, k = matrix._replace(X=levels), min(50, X.shape[1] // 2)
    praznik, by_f = peers.praznik(levels, y), peers.mrmr_selection()
    for method in "mrmr", "jmi", "cmim":
        ours = partial(es.select, levels, y, k, method=method, bins=None, n_jobs=1)
        if praznik:
            np.testing.assert_allclose(praznik.run(method.upper(), k)[0][:3], ours().scores[:3])
        others = stump | {"praznik": praznik and praznik.timed(method.upper(), k)}
        if method == "mrmr" and X.shape[1] <= _MOST_GENES_FOR_FAST_SELECT and len(y) <= 1000:
            others["fast-select"] = peers.fast_select(levels, y, k)
        if method == "mrmr":
            others["mrmr-selection"] = by_f and peers.on_slice(partial(by_f, k=k), X, y, 10 * k)
        yield compare(settings, f"`{method}`, k={k}", binned, ours, others)
    for method in "reduct", "quickreduct":
        ours = partial(es.select, levels, y, method=method, bins=None, n_jobs=1)
        assert es.rough.dependency(levels, y, ours().indices) == es.rough.dependency(levels, y)
        yield compare(settings, f"`{method}`", binned, ours, stump)
    for method, count in ("rmsme", k), ("mrms", k), ("neighborhood", 10):
        if method != "neighborhood" or len(y) <= 1000:
            ours = partial(es.select, X, y, count, method=method, n_jobs=1)
            yield compare(settings, f"`{method}`, k={count}", matrix, ours, stump)
