"""The few genes that together suffice."""

from typing import Any, Literal, get_args

import numpy as np

from entrosift import _cuts
from entrosift._input import prepare
from entrosift._labels import Labels
from entrosift._limits import check_between, check_choice, check_count
from entrosift._selection import dependency, information
from entrosift._selection.greedy import Problem, Step, search
from entrosift._selection.neighborhood import neighborhood
from entrosift._sorting import sorting_job
from entrosift._sources import Source
from entrosift._table import Table, bin_table, category_table
from entrosift.discretization import BinMethod
from entrosift.ranking import best_cut_job
from entrosift.results import Selection

Method = Literal[
    "rmsme",
    "rmsme_published",
    "mrms",
    "quickreduct",
    "reduct",
    "neighborhood",
    "mrmr",
    "jmi",
    "cmim",
]
METHODS: tuple[str, ...] = get_args(Method)


def select(
    X: Any,
    y: Any,
    k: int | None = None,
    *,
    method: Method = "rmsme",
    bins: BinMethod | None = "best_cut",
    n_bins: int = 3,
    alpha: float = 0.95,
    radius: float = 0.15,
    layer: str | None = None,
    n_jobs: int | None = None,
) -> Selection:
    """Pick genes one by one, each for what it adds to those before it.

    `X`, `y`, `layer` and `n_jobs` are as for `rank`.

    Parameters
    ----------
    k
        The most genes to pick. None runs to the method's own end; "mrmr" and "jmi" have none,
        and order all genes.
    method
        The criterion. "rmsme" weighs rough-set significance and entropy together.
    bins, n_bins
        How to discretize first, as in `discretize`. None if the values, numbers or text, are
        categories already. "neighborhood" does not discretize.
    alpha
        The weight of entropy against significance in "rmsme" and "rmsme_published".
    radius
        The reach of a "neighborhood", on genes scaled to [0, 1].
    """
    check_choice("method", method, METHODS)
    if bins is not None:
        check_choice("bins", bins, _cuts.METHODS)
    k = None if k is None else check_count("k", k, 1)
    alpha, radius = check_between("alpha", alpha, 0, 1), check_between("radius", radius, 0, 1e6)
    source, labels = prepare(X, y, layer, text=bins is None and method != "neighborhood")

    if method == "neighborhood":
        columns = np.arange(source.shape[1])
        steps, reason = search(neighborhood(source, labels, radius, n_jobs), len(columns), k)
    else:
        table = _bin(source, labels, bins, n_bins, n_jobs)
        columns = table.columns
        steps, reason = _pick(Problem(table, labels), method, k, alpha)

    indices = columns[[step.gene for step in steps]]
    term_names = steps[0].terms if steps else ()
    terms = {name: np.array([step.terms[name] for step in steps]) for name in term_names}
    scores = np.array([step.score for step in steps])
    return Selection(method, indices, source.names[indices], scores, terms, reason)


def _bin(
    source: Source, labels: Labels, bins: str | None, n_bins: int, n_jobs: int | None
) -> Table:
    if bins is None:
        return category_table(source, n_jobs)
    finder = _cuts.cut_finder(bins, labels, source.dtype, "candidates", n_bins)
    if bins == "best_cut":
        return bin_table(source, best_cut_job(source, labels).running(finder), n_jobs)
    return bin_table(source, sorting_job(finder, source, max(len(labels.classes), n_bins)), n_jobs)


def _pick(problem: Problem, method: str, k: int | None, alpha: float) -> tuple[list[Step], str]:
    if method == "reduct":
        return dependency.reduct(problem, k)
    criteria = {
        "rmsme": lambda: dependency.rmsme(problem, alpha, one_round=k is None),
        "rmsme_published": lambda: dependency.rmsme_published(problem, alpha, k),
        "mrms": lambda: dependency.mrms(problem, end_at_zero=k is None),
        "quickreduct": lambda: dependency.until_full_dependency(problem, by_entropy=False),
        "mrmr": lambda: information.mrmr(problem),
        "jmi": lambda: information.jmi(problem),
        "cmim": lambda: information.cmim(problem),
    }
    return search(criteria[method](), problem.table.n_genes, k)
