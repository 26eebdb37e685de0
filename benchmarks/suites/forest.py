"""Extremely randomised trees."""

from collections.abc import Iterator
from typing import Any

from sklearn.ensemble import ExtraTreesClassifier

import entrosift as es
from benchmarks.data import Matrix, Settings
from benchmarks.report import Table
from benchmarks.timing import compare


def run(settings: Settings) -> Iterator[Table]:
    matrices = settings.microarray(), settings.dense(128, 12_625), settings.dense(1000, 8000)
    cases = [(matrix, 1) for matrix in matrices] + [(matrices[-1], 2)]
    yield Table("forest", [row for case in cases for row in _rows(settings, *case)])


def _rows(settings: Settings, matrix: Matrix, n_jobs: int) -> Iterator[dict[str, Any]]:
    X, y, _ = matrix
    n_trees = 20 if settings.quick else 500
    theirs = ExtraTreesClassifier(n_trees, criterion="entropy", random_state=0, n_jobs=n_jobs)

    def grow() -> es.Forest:
        return es.grow_forest(X, y, n_trees=n_trees, random_state=0, n_jobs=n_jobs)

    forest = grow()
    assert (forest.predict(X) == theirs.fit(X, y).predict(X)).all()
    threads = f", {n_jobs} threads" * (n_jobs > 1)
    peer: Any = {"ExtraTrees": lambda: theirs.fit(X, y).feature_importances_}
    yield compare(settings, f"`grow_forest`{threads}", matrix, lambda: grow().importances, peer)
    peer = {"ExtraTrees": lambda: theirs.predict(X)}
    yield compare(
        settings, f"`predict`{threads}", matrix, lambda: forest.predict(X, n_jobs=n_jobs), peer
    )
