"""Kriging with given parameters. Rows that say "from rows" include sending them, and storing the model."""

import numpy as np

from cases import Case
from inputs import Array
from jobs.fitting import FAMILIES
from peers import boost, geostatistics, scikit, series
from service import Json, Service
from timing import Jobs, Row, Work, as_close_to, race, same

JOBS = Jobs()
EARTH_RADIUS = 6_371_008.8


def predicted(service: Service, model: Json, request: Json) -> Array:
    reply = service.ask(model, "predict", request)
    return np.array([reply[output] for output in request.get("outputs", ["mean", "sd"])])


def krige(service: Service, case: Case, request: Json | None = None, **changes: object) -> Array:
    return predicted(service, service.fit(case.dataset, {**case.spec(), **changes}), {**case.at, **(request or {})})


@JOBS.each("Factor and store, {}", Case(50, 2), Case(2000, 2), Case(2000, 10))
def factor(service: Service, case: Case) -> Row:
    return race(
        lambda: service.fit(case.dataset, case.spec())["log_likelihood"],
        {"scikit-learn": lambda: scikit.fixed(case).log_marginal_likelihood_value_},
        same,
        case.rows**3 / 3,
    )


@JOBS.each(
    "10,000 means and sds, {}",
    *(Case(rows, inputs) for rows in (50, 2000) for inputs in (1, 2, 10)),
    *(Case(600, 2, family) for family in FAMILIES),
    Case(600, 1, "periodic"),
)
def exact(service: Service, case: Case) -> Row:
    model, peer = service.fit(case.dataset, case.spec()), scikit.fixed(case)
    peers: dict[str, Work] = {"scikit-learn": lambda: peer.predict(case.places, return_std=True)}
    if case.rows < 100:
        peers["GPBoost"] = lambda: boost.predict(case)
    if case.inputs == 1 and case.family != "periodic":
        peers["celerite2"] = lambda: series.predict(case)
    return race(
        lambda: predicted(service, model, case.at), peers, same, case.kriging_flops * (model["solver"] == "dense")
    )


@JOBS.each("10,000 means from rows, {}", Case(50_000, 1, "exponential"))
def series_means(service: Service, case: Case) -> Row:
    peers = {"celerite2": lambda: series.fixed(case).predict(case.values, case.places[:, 0])}
    return race(lambda: krige(service, case, {"outputs": ["mean"]})[0], peers, same)


@JOBS.each(
    "1,000 means and sds from rows, {}",
    *(Case(50_000, inputs, targets=1000) for inputs in (1, 2, 10)),
    Case(20_000, 2, "tapered Matérn", 1000),
)
def approximate(service: Service, case: Case) -> Row:
    peers = {"GPBoost": lambda: boost.predict(case)[0]}
    if case.inputs == 1:
        peers["celerite2"] = lambda: series.predict(case)[0]
    solver = {"type": "vecchia" if case.inputs > 2 else "auto"}
    return race(lambda: krige(service, case, solver=solver)[0], peers, as_close_to(case.held_out))


def with_trend(service: Service, case: Case, has_trend: bool) -> Row:
    peers: dict[str, Work] = {
        "PyKrige": lambda: geostatistics.pykrige(case, has_trend),
        "GSTools": lambda: geostatistics.gstools_krige(case, has_trend),
        "gstat": lambda: geostatistics.gstat_case("points", case, has_trend=has_trend),
    }
    mean = {"type": "polynomial", "degree": int(has_trend)}
    return race(lambda: krige(service, case, mean=mean), peers, same, case.kriging_flops)


JOBS.each("Ordinary kriging of 10,000 from rows, {}", Case(50, 2, "spherical"), Case(500, 2, "spherical"))(
    lambda service, case: with_trend(service, case, False)
)
JOBS.each("Universal kriging of 10,000 from rows, {}", Case(500, 2, "exponential"))(
    lambda service, case: with_trend(service, case, True)
)


@JOBS.each(
    "2,000 blocks of 16 points from rows, {}", Case(50, 2, "exponential", 2000), Case(1000, 2, "exponential", 2000)
)
def blocks(service: Service, case: Case) -> Row:
    return race(
        lambda: krige(service, case, {"block": {"size": [0.04, 0.04]}}, mean={"type": "constant"})[0],
        {"gstat": lambda: geostatistics.gstat_case("blocks", case, side=0.04)},
        same,
    )


@JOBS.each("Covariance of 1,000, as Arrow, {}", Case(2000, 2, targets=1000))
def covariance(service: Service, case: Case) -> Row:
    model, peer = service.fit(case.dataset, case.spec()), scikit.fixed(case)
    return race(
        lambda: service.ask_arrow(model, "predict", {**case.at, "outputs": ["covariance"]})[case.inputs :],
        {"scikit-learn": lambda: peer.predict(case.places, return_cov=True)[1]},
        same,
        case.kriging_flops + case.targets**2 * case.rows,
    )


def transformed(service: Service, case: Case, transform: Json) -> Row:
    """The peer kriges the scores, and carries a measurement's mean back by quadrature or a closed form."""
    values = np.exp(case.values / 2)
    dataset = {"columns": {**case.dataset["columns"], "z": values}}
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)

    def ours() -> Array:
        return np.array(
            service.ask(service.fit(dataset, {**case.spec(), "transform": transform}), "predict", case.at)["mean"]
        )

    def theirs() -> Array:
        power = transform.get("lambda", 0)
        scores = (values**power - 1) / power if power else np.log(values)
        mean, sd = scikit.fixed(case, values=scores).predict(case.places, return_std=True)
        sd = np.sqrt(sd**2 + case.noise)
        if not power:
            return np.asarray(np.exp(mean + sd**2 / 2))
        back = np.maximum(1 + power * (mean[:, None] + sd[:, None] * nodes), 0) ** (1 / power)
        return np.asarray(back @ weights / weights.sum())

    return race(ours, {"scikit-learn": theirs}, same, case.kriging_flops)


JOBS.each("Log transform, 10,000 from rows, {}", Case(600, 2))(
    lambda service, case: transformed(service, case, {"type": "log"})
)
JOBS.each("Box-Cox transform, 10,000 from rows, {}", Case(600, 2))(
    lambda service, case: transformed(service, case, {"type": "box_cox", "lambda": 0.3})
)


@JOBS.each("On the sphere, 10,000 from rows, {}", Case(600, 2))
def sphere(service: Service, case: Case) -> Row:
    """The peer works on chords through a unit sphere, as we do."""
    points, places = (np.ascontiguousarray((unit - 0.5) * [360, 140]) for unit in (case.points, case.places))
    dataset = {"crs": "EPSG:4326", "columns": {"x0": points[:, 0].copy(), "x1": points[:, 1].copy(), "z": case.values}}
    spec = case.spec()
    spec["kernel"]["length_scale"] *= EARTH_RADIUS

    def chords(degrees: Array) -> Array:
        lon, lat = np.radians(degrees).T
        return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])

    return race(
        lambda: service.ask(service.fit(dataset, spec), "predict", {"at": {"points": places}})["sd"],
        {"scikit-learn": lambda: scikit.fixed(case, chords(points)).predict(chords(places), return_std=True)[1]},
        same,
        case.kriging_flops,
    )
