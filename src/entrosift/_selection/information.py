"""Criteria made of mutual information: mRMR, JMI and CMIM."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from entrosift._selection.greedy import NO_INFORMATION, Criterion, Offer, Problem
from entrosift._table import Mixed, Table

_FIRST_POOL = 512
_POOL_VALUES = 1 << 24


class _Sum:
    """Exact sums of fixed-point numbers, in two halves because they outgrow 64 bits."""

    def __init__(self) -> None:
        self._high: Any = 0
        self._low: Any = 0

    def add(self, fixed: NDArray[np.int64]) -> NDArray[np.float64]:
        """Add, and return the sums so far. Equal sums give equal floats."""
        low = self._low + (fixed & 0xFFFFFFFF)
        self._high = self._high + (fixed >> 32) + (low >> 32)
        self._low = low & 0xFFFFFFFF
        return self._high * 2.0**32 + self._low


def _relevance(problem: Problem) -> NDArray[np.int64]:
    """I(g; D)."""
    return np.maximum(problem.labels.entropy - problem.count(problem.given())[0], 0)


def _shared_with(problem: Problem, gene: int) -> NDArray[np.int64]:
    """I(g; gene), by counting with that gene's bins in the place of labels."""
    bins = problem.table.gene(gene)
    whole = problem.table.partition(bins.argsort(kind="stable"))
    mixed = Mixed(*whole.mixed_blocks(bins.astype(np.int32), problem.labels.fixed.xlogx))
    return np.maximum(mixed.entropy - problem.count(mixed)[0], 0)


def mrmr(problem: Problem) -> Criterion:
    fixed = _relevance(problem)
    if not fixed.any():
        return NO_INFORMATION
    relevance, margins = problem.bits(fixed), _Sum()
    score, n_picked = relevance, 0
    while True:
        gene = yield Offer(score, {"relevance": relevance, "redundancy": relevance - score})
        n_picked += 1
        score = problem.bits(margins.add(fixed - _shared_with(problem, gene))) / n_picked


def jmi(problem: Problem) -> Criterion:
    relevance, joint = problem.bits(_relevance(problem)), _Sum()
    if not relevance.any():
        return NO_INFORMATION
    score = relevance
    while True:
        gene = yield Offer(score, {"relevance": relevance})
        left, _ = problem.count(problem.given(gene))
        score = problem.bits(joint.add(np.maximum(problem.labels.entropy - left, 0)))


@dataclass
class _Pool:
    """Genes of similar relevance, whose scores count only the first `n_seen` picks."""

    genes: NDArray[np.intp]
    table: Table | None = None
    n_seen: int = 0


def cmim(problem: Problem) -> Criterion:
    """Scores only fall, so a pool of genes is brought up to date only while it holds the lead."""
    least = _relevance(problem)
    relevance = problem.bits(least)
    ranked, size = np.argsort(-relevance), _FIRST_POOL
    pools: list[_Pool] = []
    pool_of = np.empty(len(least), dtype=np.intp)
    while len(ranked):
        pools.append(_Pool(ranked[:size]))
        pool_of[ranked[:size]] = len(pools) - 1
        ranked = ranked[size:]
        size = min(4 * size, max(_FIRST_POOL, _POOL_VALUES // problem.n_samples))

    picked: list[Mixed] = []
    score = relevance.copy()
    # A picked gene's own score falls to 0, since it adds nothing to itself.
    while least[leader := score.argmax()] > 0:
        pool = pools[pool_of[leader]]
        if pool.n_seen == len(picked):
            picked.append(problem.given((yield Offer(score, {"relevance": relevance}))))
            continue
        pool.table = pool.table or problem.table.take(pool.genes)
        mixed = picked[pool.n_seen]
        added = mixed.entropy - pool.table.count(mixed, problem.labels.fixed.xlogx)[0]
        least[pool.genes] = lowered = np.minimum(least[pool.genes], added)
        score[pool.genes] = problem.bits(lowered)
        pool.n_seen += 1
    return "no remaining gene adds information to each of those picked"
