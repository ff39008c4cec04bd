"""Joint draws, as Arrow, from a model that is already fitted."""

from cases import Case
from peers import geostatistics, scikit, series
from service import Service
from timing import Jobs, Row, drawing_flops, race

JOBS = Jobs()


@JOBS.each(
    "100 draws at 2,000 points, {}",
    *(Case(50, inputs, targets=2000) for inputs in (1, 2, 10)),
    Case(2000, 2, "exponential", 2000),
    Case(2000, 2, "squared exponential", 2000),
)
def conditional(service: Service, case: Case) -> Row:
    model, peer = service.fit(case.dataset, case.spec()), scikit.fixed(case)
    return race(
        lambda: service.ask_arrow(model, "simulate", {**case.at, "count": 100}),
        {"scikit-learn": lambda: scikit.draws(peer, case.places, 100)},
        flops=drawing_flops(case.rows, case.targets) * (case.inputs > 1),
    )


@JOBS.each("A prior draw on a 500 × 500 grid, {0.family}", Case(50, 2, "exponential"))
def prior_field(service: Service, case: Case) -> Row:
    model = service.fit(case.dataset, case.spec())
    request = {"at": {"grid": {"bounds": [0, 0, 1, 1], "cell": 1 / 500}}, "conditional": False}
    return race(
        lambda: service.ask_arrow(model, "simulate", request),
        {"GSTools": lambda: geostatistics.gstools_field(case, 500)},
    )


@JOBS.each("100 prior draws at 50,000 uneven times, {0.family}", Case(50_000, 1, "exponential"))
def prior_series(service: Service, case: Case) -> Row:
    model = service.fit(case.dataset, case.spec())
    request = {"at": {"dataset": model["spec"]["dataset"]}, "conditional": False, "include_noise": True, "count": 100}
    return race(
        lambda: service.ask_arrow(model, "simulate", request),
        {"celerite2": lambda: series.fixed(case).sample(size=100)},
    )
