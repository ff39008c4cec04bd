"""Rows of the table: our time beside the fastest peer that is as accurate, and beside a floor."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Literal

import numpy as np

import store
from cases import Case
from inputs import Array, Inputs
from service import Service

Work = Callable[[], Any]
# From our result and a peer's: whether the peer's is as good, and the evidence.
Judge = Callable[[Any, Any], tuple[bool, str]]


@dataclass
class Row:
    seconds: float
    peer: str = ""
    peer_seconds: float = 0
    check: str = ""
    # Of the matrix products that the exact answer needs, in double precision.
    flops: float = 0


@dataclass
class SelfTimed:
    """From work that knows better which part of it counts."""

    seconds: float
    result: Any


Job = Callable[[Service, Inputs], Row]


class Jobs(dict[str, Job]):
    def add(self, title: str) -> Callable[[Job], None]:
        return lambda run: self.update({title: run})

    def each(self, title: str, *cases: Case) -> Callable[[Callable[[Service, Case], Row]], None]:
        """A row for each case, which stands at the braces in the title."""

        def bound(run: Callable[[Service, Case], Row], case: Case) -> Job:
            return lambda service, _: run(service, case)

        return lambda run: self.update({title.format(case): bound(run, case) for case in cases})


def timed(work: Work) -> tuple[float, Any]:
    """The best of five runs, or of fewer once they have taken four seconds. Only work of over ten runs once."""
    times: list[float] = []
    deadline = time.perf_counter() + 4
    while len(times) < 5 and time.perf_counter() < deadline + (6 if len(times) == 1 else 0):
        start = time.perf_counter()
        result = work()
        times.append(result.seconds if isinstance(result, SelfTimed) else time.perf_counter() - start)
    return min(times), result.result if isinstance(result, SelfTimed) else result


def time_peer(name: str, work: Work) -> tuple[float, Any]:
    found = timed(work)
    # Idle BLAS and OpenMP threads spin for a moment, which would slow whatever is timed next.
    time.sleep(0.2)
    return found


def race(ours: Work, peers: Mapping[str, Work], judge: Judge | None = None, flops: float = 0) -> Row:
    """If no peer is as accurate as we are, the fastest stands. It must store as many bytes as we did."""
    database, runs = store.CURRENT.get(), 0
    held = database.size()

    def counted() -> Any:
        nonlocal runs
        runs += 1
        return ours()

    seconds, result = timed(counted)
    stored = (database.size() - held) // runs
    entries = []
    for name, work in peers.items():
        peer_seconds, peer_result = time_peer(name, work)
        is_as_good, check = judge(result, peer_result) if judge else (True, "")
        entries.append((not is_as_good, peer_seconds, name, check))
    _, peer_seconds, name, check = min(entries, default=(False, 0, "", ""))
    if stored > 0 and name and not name.startswith("our "):
        name, peer_seconds = f"{name}, stored", peer_seconds + timed(partial(database.write, stored))[0]
    return Row(seconds, name, peer_seconds, check, flops)


def same(ours: Array, theirs: Array) -> tuple[bool, str]:
    gap = np.abs(np.subtract(ours, theirs)).max()
    return bool(gap < 1e-4), f"differ by {gap:.0e}"


def as_likely(ours: float, theirs: float) -> tuple[bool, str]:
    return theirs > ours - 1, f"log-likelihood {ours:.2f}, {theirs:.2f}"


def as_close_to(truth: Array, score: Literal["RMSE", "Brier"] = "RMSE") -> Judge:
    power = {"RMSE": 0.5, "Brier": 1}[score]

    def judge(ours: Array, theirs: Array) -> tuple[bool, str]:
        our_error, their_error = (np.mean((means - truth) ** 2) ** power for means in (ours, theirs))
        return their_error < 1.01 * our_error, f"{score} {our_error:.4f}, {their_error:.4f}"

    return judge


@cache
def product_rate() -> float:
    """Flops a second of NumPy's OpenBLAS on all cores."""
    matrix = np.random.default_rng(0).random((3000, 3000))
    return 2 * 3000**3 / time_peer("NumPy", lambda: matrix @ matrix)[0]


def drawing_flops(rows: int, targets: int) -> float:
    """Of the targets' joint covariance, and its Cholesky factor."""
    return targets * (rows**2 + rows * targets + targets**2 / 3)
