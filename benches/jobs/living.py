"""Appending rows, and where to measure next."""

import time
from collections.abc import Callable
from functools import partial

import egobox
import numpy as np
from scipy.stats import qmc

from cases import Case
from inputs import Array, Inputs
from service import Json, Service, running
from timing import Jobs, Row, race, timed

JOBS = Jobs()
SEEDS = 5


def fitted(service: Service, case: Case) -> tuple[Callable[[], Json], Callable[[int], Json]]:
    """What posts the model with fixed parameters, and what appends one of the held-out rows to it."""
    post = partial(service.fit, service.upload(case.table), {**case.spec(), "name": "live"})
    post()

    def append(row: int) -> Json:
        record = dict(zip([*case.names, "z"], [*case.places[row], case.held_out[row]], strict=True))
        return service.post("/v1/models/live/rows", {"records": [record]})

    return post, append


@JOBS.each("Append a row to {}", Case(4000, 2), Case(100_000, 1), Case(100_000, 2))
def append_a_row(service: Service, case: Case) -> Row:
    post, append = fitted(service, case)
    rows = iter(range(case.targets))
    seconds, model = timed(lambda: append(next(rows)))
    return Row(seconds, "our new factor", timed(post)[0], f"`{model['solver']}`")


@JOBS.each("Load and predict after 1,000 appends to {}", Case(2000, 2), Case(30_000, 2))
def after_appends(service: Service, case: Case) -> Row:
    _, append = fitted(service, case)
    model = [append(row) for row in range(1000)][-1]

    def from_cold(model: Json) -> float:
        with running(service.binary, service.folder) as other:
            start = time.perf_counter()
            other.ask(model, "predict", {"at": {"points": case.places[-100:]}})
            return time.perf_counter() - start

    fresh = service.post("/v1/models", model["spec"])
    appended_seconds, fresh_seconds = (min(from_cold(each) for _ in range(5)) for each in (model, fresh))
    return Row(appended_seconds, "our fresh model", fresh_seconds, f"`{model['solver']}`")


def suggest(service: Service, _: Inputs, goal: Json) -> Row:
    case = Case(2000, 2)
    request = {**goal, "count": 20, "at": {"points": case.places}}
    return race(partial(service.ask, service.fit(service.upload(case.table), case.spec()), "suggest", request), {})


for goal in ({"goal": "variance"}, {"goal": "threshold", "threshold": 0.5}, {"goal": "minimum"}):
    JOBS[f"20 of 10,000 places from 2,000 rows, `{goal['goal']}`"] = partial(suggest, goal=goal)


# These take places in the unit cube, and are shifted so that their least value is 0.
def branin(places: Array) -> Array:
    a, b = 15 * places[:, 0] - 5, 15 * places[:, 1]
    valley = (b - 5.1 / (4 * np.pi**2) * a**2 + 5 / np.pi * a - 6) ** 2
    return np.asarray(valley + 10 * (1 - 1 / (8 * np.pi)) * (np.cos(a) + 1))


def camel(places: Array) -> Array:
    a, b = 6 * places[:, 0] - 3, 4 * places[:, 1] - 2
    return np.asarray((4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + (4 * b**2 - 4) * b**2 + 1.0316284535)


def hartmann(places: Array) -> Array:
    widths = [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
    centres = [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
    wells = np.exp(-(np.array(widths) * (places[:, None] - 1e-4 * np.array(centres)) ** 2).sum(2))
    return np.asarray(3.32236801 - wells @ [1, 1.2, 3, 3.2])


def optimise(service: Service, _: Inputs, function: Callable[[Array], Array], inputs: int, budget: int) -> Row:
    """Both sides start from the same Latin hypercubes, of a third of the budget. Times are means, and regrets medians."""
    names, bounds = [f"x{axis}" for axis in range(inputs)], [[0.0, 1.0]] * inputs

    def columns(places: Array) -> Json:
        return {"columns": dict(zip([*names, "z"], [*places.T.copy(), function(places)], strict=True))}

    def ours(places: Array) -> float:
        model = service.fit(columns(places), {"inputs": names, "target": "z"})
        while True:
            place = np.array(service.ask(model, "suggest", {"goal": "minimum", "bounds": bounds})["points"])
            places = np.vstack([places, place])
            if len(places) == budget:
                return float(function(places).min())
            model = service.ask(model, "rows", {**columns(place), "refit": True})

    def theirs(places: Array) -> float:
        found = egobox.Egor(bounds, x_doe=places, seed=0).minimize(
            lambda places: function(places)[:, None], max_iters=budget - len(places)
        )
        return float(found.result.y_opt[0])

    def measure(side: Callable[[Array], float]) -> tuple[float, float]:
        start = time.perf_counter()
        regrets = [side(qmc.LatinHypercube(inputs, seed=seed).random(budget // 3)) for seed in range(SEEDS)]
        return (time.perf_counter() - start) / SEEDS, float(np.median(regrets))

    (seconds, regret), (peer_seconds, peer_regret) = measure(ours), measure(theirs)
    return Row(seconds, "egobox", peer_seconds, f"regret {regret:.0e}, {peer_regret:.0e}")


JOBS["Minimise Branin in 30 evaluations"] = partial(optimise, function=branin, inputs=2, budget=30)
JOBS["Minimise the six-hump camel in 40"] = partial(optimise, function=camel, inputs=2, budget=40)
JOBS["Minimise Hartmann-6 in 60"] = partial(optimise, function=hartmann, inputs=6, budget=60)
