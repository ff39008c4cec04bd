"""Rows that are not Gaussian, and several targets. Our times include sending the rows, fitting and storing the model."""

from functools import partial

import numpy as np

from cases import Case, Clumped, Counts, Outlying, Split, YesOrNo, coregionalised
from inputs import Array, Inputs, map_points, r_table
from jobs.fitting import fitted_means
from peers import boost, geostatistics, scikit
from service import Json, Service
from timing import Jobs, Row, Work, as_close_to, race, timed

JOBS = Jobs()


def boosted(case: Case, likelihood: str) -> dict[str, Work]:
    return {f"GPBoost, {way}": partial(boost.responses, case, likelihood, way) for way in ("iterative", "cholesky")}


@JOBS.each("Binomial fit and 2,000 probabilities, {}", YesOrNo(1000, 2), YesOrNo(5000, 2))
def binomial(service: Service, case: Case) -> Row:
    peers: dict[str, Work] = {
        f"scikit-learn, {name}": partial(scikit.probabilities, case, threads)
        for name, threads in [("one thread", 1), ("two threads", 2)]
    }
    if case.rows > 1000:
        peers = boosted(case, "bernoulli_logit")
    return race(lambda: fitted_means(service, case), peers, as_close_to(case.held_out, "Brier"))


@JOBS.each("Poisson fit and 2,000 rates, {}", Counts(300, 2), Counts(2500, 2))
def poisson(service: Service, case: Case) -> Row:
    return race(lambda: fitted_means(service, case), boosted(case, "poisson"), as_close_to(case.held_out))


@JOBS.each("Negative binomial fit and 2,000 rates, {}", Clumped(300, 2), Clumped(2500, 2))
def negative_binomial(service: Service, case: Case) -> Row:
    return race(lambda: fitted_means(service, case), boosted(case, "negative_binomial"), as_close_to(case.held_out))


@JOBS.each("Student's t fit and 2,000 means, {}", Outlying(300, 2), Outlying(2500, 2))
def student_t(service: Service, case: Case) -> Row:
    return race(lambda: fitted_means(service, case), boosted(case, "t"), as_close_to(case.held_out))


def without_peer(service: Service, case: Case, changes: Json) -> Row:
    """The check gives the time of a plain model of the same rows."""
    dataset = service.upload(case.table.assign(floored=case.values.clip(-0.5), soil=np.arange(case.rows) % 3))
    plain, seconds = (
        timed(partial(service.fit, dataset, {**case.spec(fitted=True), **own}))[0] for own in ({}, changes)
    )
    return Row(seconds, check=f"{seconds / plain:.1f} times a plain fit")


UNMATCHED: dict[str, Json] = {
    "three rows in ten censored": {"target": "floored", "floor": -0.5},
    "noise that varies": {"noise": {"varies": True}},
    "a categorical input": {"inputs": ["x0", "x1", "soil"], "categorical": ["soil"], "kernel": {"type": "matern"}},
}
for kind, fields in UNMATCHED.items():
    JOBS.each(f"Fit with {kind}, {{}}", Case(300, 2), Case(10_000, 2))(partial(without_peer, changes=fields))


def cokrige(service: Service, split: Split) -> Row:
    """We are given no kernel, and gstat fits a linear model of coregionalisation."""

    def ours() -> Array:
        model = service.fit(service.upload(split.rows), {"inputs": ["x", "y"], "target": split.targets})
        return np.array(service.ask(model, "predict", {"at": {"points": map_points(split.held_out).tolist()}})["mean"])

    peers = {f"gstat, {model}": partial(geostatistics.gstat_cokrige, split, model) for model in ("Exp", "Sph")}
    return race(ours, peers, as_close_to(split.held_out[split.targets[0]].to_numpy()))


@JOBS.add("Co-kriging of 2,000, from 100 rows and two other targets in 400")
def synthetic(service: Service, _: Inputs) -> Row:
    return cokrige(service, coregionalised(100, 400))


@JOBS.add("Co-kriging of Jura's cadmium at 100 sites, from 259 and nickel and zinc at all")
def jura(service: Service, _: Inputs) -> Row:
    """Topsoil of the Swiss Jura, from Goovaerts, Geostatistics for Natural Resources Evaluation (1997), with its split."""
    table = r_table("gstat", "jura", "rbind(prediction.dat, validation.dat)").rename(columns={"Xloc": "x", "Yloc": "y"})
    return cokrige(service, Split.hiding(table[["x", "y", "Cd", "Ni", "Zn"]], 259))


@JOBS.add("Co-kriging of Meuse's log lead at 105 sites, from 50 and log zinc and copper at all")
def meuse(service: Service, _: Inputs) -> Row:
    """Topsoil of the Meuse's flood plain, collected by Ruud van Rijn and Mathieu Rikken (1993)."""
    table = r_table("sp", "meuse", "cbind(meuse[c('x', 'y')], log(meuse[c('lead', 'zinc', 'copper')]))")
    return cokrige(service, Split.hiding(table.sample(frac=1, random_state=0), 50))
