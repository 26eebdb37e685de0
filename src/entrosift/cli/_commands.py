"""What each command computes."""

from argparse import Namespace
from typing import Any, NamedTuple

import numpy as np

import entrosift as es
from entrosift.cli._study import Study


class Report(NamedTuple):
    table: Any  # a DataFrame with the columns "gene" and "column"
    heading: str
    genes: Any  # to plot: a Ranking, a Selection or columns
    rows_shown: int  # on a terminal, in all or for each label
    rnk_score: Any = None  # for each row of the table, if they are one ranked list
    method: str = "rank"  # and its `options`: how an accuracy curve repeats the choice of genes
    options: dict[str, Any] | None = None


def rank(study: Study, arguments: Namespace) -> Report:
    X, y, method, threads = study.X, study.y, arguments.method, arguments.threads
    options: dict[str, Any] = {}
    if method == "forest":
        n_trees, seed = arguments.trees or 500, arguments.seed
        ranking = es.grow_forest(X, y, n_trees=n_trees, random_state=seed, n_jobs=threads).ranking()
    elif method == "info":
        options = {"ties": arguments.ties or "distinct"}
        ranking = es.rank(X, y, p_values=arguments.p_values, n_jobs=threads, **options)
    else:
        options = {"measure": method}
        ranking = es.rank_mdl(X, y, n_jobs=threads, **options)
    if arguments.permutations:
        ranking.p_adjusted = es.permutation_test(
            X,
            y,
            arguments.permutations,
            strata=study.annotation(arguments.strata),
            groups=study.annotation(arguments.groups),
            random_state=arguments.seed,
            n_jobs=threads,
        ).p_adjusted

    table = ranking.to_frame(arguments.top).rename(columns={"score": ranking.measure})
    score = table["gain" if method == "info" else ranking.measure]
    if len(study.classes) == 2:
        first = es.markers(X, y, n_jobs=threads)[study.classes[0]]
        direction = _direction(first)[table["column"]]
        table["higher_in"] = np.array([None, *study.classes], dtype=object)[direction]
        score = score * np.where(direction < 0, -1, 1) + 0.0
    repeated = "rank" if method == "info" else "rank_mdl"
    return Report(table, ranking._preview()[0], ranking, 20, score, repeated, options)


def _direction(ranking: Any) -> Any:
    """1 where a gene is higher in the class, -1 where it is lower, and 0 where it is neither."""
    return np.nan_to_num(np.sign(ranking.share_in - ranking.share_out)).astype(np.intp)


def markers(study: Study, arguments: Namespace) -> Report:
    found = es.markers(study.X, study.y, p_values=arguments.p_values, n_jobs=arguments.threads)
    one_class = len(set(arguments.classes or ())) == 1
    found = es.Markers({label: found[label] for label in study.classes[: 1 if one_class else None]})
    table = found.to_frame(arguments.top).rename(columns={"score": "info"})
    each = max(1, (9 if arguments.plot_kind == "genes" else 30) // len(found))
    best = [ranking.order[:each] for ranking in list(found.values())[:100]]
    return Report(
        table,
        "Markers of each class, by info (lower is better); those higher in the class come first",
        list(dict.fromkeys(np.concatenate(best).tolist())),
        max(3, 20 // len(found)),
        table["gain"] * _direction(table) + 0.0 if one_class else None,
    )


def select(study: Study, arguments: Namespace) -> Report:
    options = {name: getattr(arguments, name) for name in ("n_bins", "alpha", "radius")}
    options["bins"] = None if arguments.bins == "none" else arguments.bins
    picked = es.select(
        study.X, study.y, arguments.k, method=arguments.method, n_jobs=arguments.threads, **options
    )
    table = picked.to_frame().iloc[: arguments.top]
    genes = picked.indices[: 12 if arguments.plot_kind == "genes" else 100]
    # A pick's score depends on those before it, so only its place in the list compares.
    places = np.arange(len(table), 0, -1)
    return Report(table, picked._preview()[0], genes, 100, places, arguments.method, options)


COMMANDS = {"rank": rank, "markers": markers, "select": select}
