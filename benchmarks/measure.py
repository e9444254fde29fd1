"""Timing and reporting that every suite shares."""

import time
from pathlib import Path
from typing import NamedTuple

SHARED = Path(__file__).parents[2] / "shared" / "data"


class Figure(NamedTuple):
    """One line of results. Smaller is better for `ours` and `theirs`."""

    work: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    unit: str = "s"
    note: str = ""


def best_time(function, budget=2.0, most_runs=200):
    """The least time of repeated calls, and the last result. A call that overruns the budget is made once."""
    times = []
    while not times or (sum(times) < budget and len(times) < most_runs):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def race(work, ours, peers, note="", budget=2.0):
    """Time our function, once compiled, beside the fastest of the named peers."""
    ours()
    theirs, peer = min((best_time(function, budget)[0], name) for name, function in peers.items())
    return Figure(work, best_time(ours, budget)[0], peer, theirs, note=note)
