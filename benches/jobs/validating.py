"""Variograms of a stored dataset, and cross-validation of a fitted model."""

from cases import Case
from peers import geostatistics, scikit
from service import Service
from timing import Jobs, Row, Work, race, same

JOBS = Jobs()


@JOBS.each("Variogram, {0.rows:,} × {0.inputs}", Case(50, 2), Case(50_000, 2), Case(3000, 1), Case(3000, 10))
def variogram(service: Service, case: Case) -> Row:
    path, request = f"/v1/datasets/{service.upload(case.table)}/variogram", {"inputs": case.names, "target": "z"}
    peers: dict[str, Work] = {}
    if case.inputs == 2:
        peers["gstat"] = lambda: geostatistics.gstat_case("variogram", case)
    if case.rows < 5000:
        peers["GSTools"] = lambda: geostatistics.gstools_variogram(case)
    return race(lambda: service.post(path, request)["semivariance"][-1], peers, same)


@JOBS.each("Variogram and its fit, {}", Case(1000, 2, "exponential"))
def fitted_variogram(service: Service, case: Case) -> Row:
    path = f"/v1/datasets/{service.upload(case.table)}/variogram"
    request = {"inputs": case.names, "target": "z", "kernel": {"type": "exponential"}}
    return race(
        lambda: service.post(path, request)["kernel"]["length_scale"],
        {"gstat": lambda: geostatistics.gstat_case("fit", case)},
        same,
    )


@JOBS.each("Leave one out, {}", Case(50, 2, "exponential"), Case(300, 2, "exponential"))
def leave_one_out(service: Service, case: Case) -> Row:
    model = service.fit(case.dataset, {**case.spec(), "mean": {"type": "constant"}})
    return race(
        lambda: service.ask(model, "validate", {"method": "loo"})["scores"]["rmse"],
        {"gstat": lambda: geostatistics.gstat_case("loo", case)},
        same,
    )


def on_other_folds(ours: float, theirs: float) -> tuple[bool, str]:
    return True, f"RMSE {ours:.3f}, {theirs:.3f} on other folds"


@JOBS.each("Ten folds, {}", Case(50, 2), Case(2000, 2), Case(2000, 10))
def folds(service: Service, case: Case) -> Row:
    model = service.fit(case.dataset, case.spec())
    return race(
        lambda: service.ask(model, "validate", {"method": "kfold"})["scores"]["rmse"],
        {"scikit-learn": lambda: scikit.cross_validate(case, 10)},
        on_other_folds,
    )


@JOBS.each("Ten folds, each fitted anew, {}", Case(100, 2), Case(800, 2))
def refitted_folds(service: Service, case: Case) -> Row:
    model = service.fit(case.dataset, case.spec(fitted=True))
    return race(
        lambda: service.ask(model, "validate", {"method": "kfold", "refit": True})["scores"]["rmse"],
        {"scikit-learn": lambda: scikit.cross_validate(case, 10, scikit.fitted)},
        on_other_folds,
    )
