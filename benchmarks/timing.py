"""Medians of interleaved runs, and peak memory."""

import statistics
import time
import tracemalloc
from collections.abc import Callable
from typing import Any, NamedTuple

from benchmarks.data import Settings

_SECONDS_PER_ROUND = 0.05
_LONG_ENOUGH = 10  # seconds, after which a slow peer gets no further turn


class SelfTimed(NamedTuple):
    """Work in another process, which reports its own seconds and so leaves out its start-up."""

    seconds: Callable[[], float]


class Scaled(NamedTuple):
    """Work too slow for the whole matrix, timed on a slice of its genes and multiplied up."""

    call: Callable[[], Any]
    factor: float


Work = Callable[[], Any] | SelfTimed | Scaled


def race(settings: Settings, contenders: dict[str, Work], budget: float = 3.0) -> dict[str, float]:
    """Median seconds of each. They take turns, so that a busy machine slows all alike."""
    samples: dict[str, list[float]] = {name: [] for name in contenders}
    spent = dict.fromkeys(contenders, 0.0)
    for turn in range(1 if settings.quick else 7):
        for name, work in contenders.items():
            if spent[name] < (_LONG_ENOUGH if turn < 3 else budget):
                started = time.perf_counter()
                samples[name].append(one_round(work, 0 if settings.quick else _SECONDS_PER_ROUND))
                spent[name] += time.perf_counter() - started
    return {name: statistics.median(times) for name, times in samples.items()}


def one_round(work: Work, seconds: float = _SECONDS_PER_ROUND) -> float:
    if isinstance(work, SelfTimed):
        return work.seconds()
    if isinstance(work, Scaled):
        return one_round(work.call, seconds) * work.factor
    times: list[float] = []
    total = 0.0
    while not times or total < seconds:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
        total += times[-1]
    return statistics.median(times)


def peak_megabytes(call: Callable[[], Any]) -> float:
    """The most that a call has allocated at once, results included. Kernels allocate via NumPy."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def compare(
    settings: Settings,
    call: str,
    matrix: Any,
    ours: Callable[[], Any],
    peers: dict[str, Work | None],
) -> dict[str, Any]:
    """A table row: our time and memory, and how many times longer each available peer takes."""
    present = {name: work for name, work in peers.items() if work is not None}
    times = race(settings, {"": ours, **present})
    seconds = times.pop("")
    ratios = {name: Ratio(peer / seconds) for name, peer in times.items()}
    return {
        "call": call,
        "input": str(matrix),
        "ms": seconds * 1e3,
        "MB": peak_megabytes(ours),
        **ratios,
    }


class Ratio(float):
    """A peer's time over entrosift's."""
