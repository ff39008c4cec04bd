"""Each operation on each solver that serves many rows. The other sections hold those that a peer can match."""

from functools import partial

import numpy as np

from cases import Case
from inputs import Inputs, random_waves
from service import Json, Service
from timing import Jobs, Row, race

JOBS = Jobs()
ROWS = 50_000


def model_spec(service: Service, solver: str) -> tuple[str, Json]:
    """A dataset and a kernel that suit the solver."""
    family = {"sparse": "spherical", "grid": "squared exponential"}.get(solver, "Matérn 1.5")
    case = Case(ROWS, 1 if solver == "state_space" else 2, family, targets=0)
    table, spec = case.table, {**case.spec(), "mean": {"type": "constant"}, "solver": {"type": solver}}
    if solver == "grid":
        table[case.names] = np.indices((250, 200)).reshape(2, -1).T / [249, 199]
    if solver == "sparse":
        spec["kernel"]["length_scale"] = 0.02
    if solver in ("grid", "sparse"):
        signal = random_waves(table[case.names].to_numpy(), 0.01 if solver == "sparse" else case.length, case.nu)
        table["z"] = signal + np.sqrt(case.noise) * np.random.default_rng(0).standard_normal(ROWS)
    return service.upload(table), spec


def square(west: float) -> Json:
    corners = [[west, 0.4], [west + 0.2, 0.4], [west + 0.2, 0.6], [west, 0.6], [west, 0.4]]
    return {"type": "Feature", "properties": {}, "geometry": {"type": "Polygon", "coordinates": [corners]}}


def requests(inputs: int) -> dict[str, tuple[str, Json]]:
    def at(count: int) -> Json:
        return {"at": {"points": np.random.default_rng(1).random((count, inputs))}}

    regions = {"at": {"regions": {"type": "FeatureCollection", "features": [square(west / 5) for west in range(5)]}}}
    return {
        "10,000 means and sds": ("predict", at(10_000)),
        "2,000 blocks": ("predict", {**at(2000), "block": {"size": [0.02] * inputs}}),
        "Covariance of 500": ("predict", {**at(500), "outputs": ["covariance"]}),
        "100 draws at 2,000 points": ("simulate", {**at(2000), "count": 100}),
        "Leave one out": ("validate", {"method": "loo"}),
        **({"5 regions of 2,000 rows each": ("predict", regions)} if inputs == 2 else {}),
    }


def factor(service: Service, _: Inputs, solver: str) -> Row:
    return race(partial(service.fit, *model_spec(service, solver)), {})


def operate(service: Service, _: Inputs, solver: str, request: tuple[str, Json]) -> Row:
    return race(partial(service.ask, service.fit(*model_spec(service, solver)), *request), {})


for name in ("vecchia", "sparse", "grid", "state_space"):
    JOBS[f"`{name}`: Factor and store"] = partial(factor, solver=name)
    for title, operation in requests(1 if name == "state_space" else 2).items():
        JOBS[f"`{name}`: {title}"] = partial(operate, solver=name, request=operation)
