"""Estimating parameters. Our times include sending the rows and storing the model."""

import time
from collections.abc import Callable

import egobox
import numpy as np

from cases import Case
from inputs import Array
from peers import boost, scikit, series
from service import Json, Service
from timing import Jobs, Row, SelfTimed, Work, as_close_to, as_likely, race

JOBS = Jobs()
FAMILIES = ["exponential", "Matérn 0.8", "squared exponential", "rational quadratic", "linear + Matérn", "formula"]


def fit(service: Service, case: Case, **changes: Json) -> Json:
    return service.fit(case.dataset, {**case.spec(fitted=True), **changes})


@JOBS.each(
    "Maximum likelihood, {}",
    *(Case(rows, inputs) for rows in (50, 1000) for inputs in (1, 2, 10)),
    *(Case(600, 2, family) for family in FAMILIES),
    Case(600, 1, "periodic"),
    Case(50_000, 1, "exponential"),
    Case(50_000, 1),
)
def likelihood(service: Service, case: Case) -> Row:
    peers: dict[str, Work] = {}
    if case.rows < 5000:
        peers["scikit-learn"] = lambda: scikit.fitted(case).log_marginal_likelihood_value_
    if case.rows < 5000 and case.family not in ("rational quadratic", "linear + Matérn", "periodic"):
        peers["GPBoost"] = lambda: boost.likelihood(case)
    if case.inputs == 1 and case.family != "periodic":
        peers["celerite2"] = lambda: series.likelihood(case)
    return race(lambda: fit(service, case)["log_likelihood"], peers, as_likely)


def fitted_means(service: Service, case: Case, **changes: Json) -> Array:
    return np.array(service.ask(fit(service, case, **changes), "predict", case.at)["mean"])


@JOBS.each("Fit and predict, {}", Case(50_000, 2, "exponential", noise=0.25), Case(50_000, 2, "Matérn 0.8", noise=0.25))
def approximate(service: Service, case: Case) -> Row:
    peers = {"GPBoost": lambda: boost.predict(case, fitted=True)[0]}
    return race(lambda: fitted_means(service, case), peers, as_close_to(case.held_out))


@JOBS.each(
    "Fit with no noise and predict, {}", *(Case(rows, 10, "squared exponential", 1000, noise=0) for rows in (50, 500))
)
def surrogate(service: Service, case: Case) -> Row:
    peers = {
        "egobox": lambda: egobox.Gpx.builder(seed=0).fit(case.points, case.values).predict(case.places, True)[0],
        "scikit-learn": lambda: scikit.fitted(case).predict(case.places, return_std=True)[0],
    }
    return race(lambda: fitted_means(service, case), peers, as_close_to(case.held_out))


@JOBS.each("MCMC, for each 100 effective draws, {}", Case(50, 2), Case(300, 2))
def sampling(service: Service, case: Case) -> Row:
    def ours() -> float:
        parameters = fit(service, case, fit={"method": "mcmc", "seed": 1})["parameters"]
        return float(min(parameter["posterior"]["effective_sample_size"] for parameter in parameters))

    def per_hundred(effective_draws: Callable[[], float]) -> SelfTimed:
        start, count = time.perf_counter(), effective_draws()
        return SelfTimed((time.perf_counter() - start) * 100 / count, count)

    peers = {"scikit-learn, emcee": lambda: per_hundred(lambda: scikit.effective_draws(case, 400))}
    return race(lambda: per_hundred(ours), peers)
