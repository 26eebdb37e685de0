"""P-values, permutations, and markers of sparse single-cell matrices."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import entrosift as es
from benchmarks import peers
from benchmarks.data import Settings
from benchmarks.report import Table
from benchmarks.suites.rank import check
from benchmarks.timing import compare


def run(settings: Settings) -> Iterator[Table]:
    yield Table("significance", list(_significance(settings)))
    yield Table("sparse", list(_sparse(settings)))


def _significance(settings: Settings) -> Iterator[dict[str, Any]]:
    small = [settings.microarray(), settings.dense(128, 12_625, 4)]
    for matrix in *small, settings.dense(1000, 20_000), settings.counts(1000, 20_000):
        X, y, _ = matrix
        ours = partial(es.rank, X, y, p_values=True, n_jobs=1)
        assert len(set(y)) > 2 or set(ours().p_method) == {"exact"}
        yield compare(settings, "p-values", matrix, ours, {"stump": peers.stump(X, y)})
    for matrix in small:
        X, y, _ = matrix
        stump: Any = {"stump": peers.stump(X, y)}
        ours = partial(es.permutation_test, X, y, 1000, random_state=0, n_jobs=1)
        yield compare(settings, "1,000 permutations", matrix, ours, stump)
        ours = partial(es.stability, X, y, n_resamples=100, random_state=0, n_jobs=1)
        yield compare(settings, "100 resamples", matrix, ours, stump)


def _sparse(settings: Settings) -> Iterator[dict[str, Any]]:
    for n_classes in 2, 10:
        X, y, _ = matrix = settings.cells(20_000, 10_000, 0.07, n_classes)
        check(X, y)
        stump: Any = {"stump": peers.stump(X, y)}
        yield compare(settings, "`rank`", matrix, partial(es.rank, X, y, n_jobs=1), stump)
    yield compare(settings, "`rank_mdl`", matrix, partial(es.rank_mdl, X, y, n_jobs=1), stump)
    for form in X, X.tocsr():
        ours = partial(es.markers, form, y, n_jobs=1)
        np.testing.assert_array_equal(ours()[3].score, es.rank(X, y == 3).score)
        illico = {"illico": peers.illico(form, y)}
        yield compare(settings, "`markers`", matrix._replace(X=form), ours, illico)
