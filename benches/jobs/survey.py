"""Slopes along satellite tracks, mapped over a basin."""

from functools import partial

import numpy as np

from inputs import Array, Inputs, inside
from peers import geostatistics, scikit, spde
from service import Json, Service
from timing import Jobs, Row, as_likely, drawing_flops, race, same, timed

JOBS = Jobs()
SLOPE: Json = {"inputs": ["x", "y"], "target": "slope"}
GLACIER: Json = {
    **SLOPE,
    "kernel": {
        "type": "sum",
        "terms": [
            {"type": "squared_exponential", "variance": 3, "length_scale": 80000},
            {"type": "matern", "nu": 0.5, "variance": 2, "length_scale": 80000},
        ],
    },
    "noise": {"variance": 0.5, "sd_column": "slope_sd"},
    "mean": {"type": "known", "value": 0},
}
ORDINARY: Json = {
    **SLOPE,
    "kernel": {"type": "exponential", "variance": 2, "length_scale": 80000},
    "noise": {"variance": 0.5},
}


def story(service: Service, inputs: Inputs, count: int | None, exact_map: bool) -> Row:
    """The mean and sd come from the draws, unless a second request asks for their `exact_map`."""
    csv = (inputs.some_tracks(count) if count else inputs.tracks).to_csv(index=False).encode()
    draws = {"at": inputs.grid, "count": 100, "seed": 1, "include_noise": True, "thresholds": [3]}
    subsample = inputs.some_tracks(4000)

    def ours() -> Array:
        model = service.fit(service.upload(csv), GLACIER)
        reply = service.ask(model, "simulate", {**draws, "outputs": ["draws", "mean", "sd"]})
        return inside((service.ask(model, "predict", {"at": inputs.grid}) if exact_map else reply)["mean"])

    peers = {
        "scikit-learn" if count else "scikit-learn on 4,000": lambda: scikit.draws(
            scikit.glacier(subsample), inputs.cells, 100
        )[0]
    }
    cells = len(inputs.cells)
    flops = count**3 / 3 + drawing_flops(count, cells) + exact_map * count**2 * cells if count else 0
    return race(ours, peers, same if count and exact_map else None, flops)


JOBS["Story, 4,000 rows"] = partial(story, count=4000, exact_map=False)
JOBS["Story and map, 4,000 rows"] = partial(story, count=4000, exact_map=True)
JOBS["Story and map, all 23,359 rows"] = partial(story, count=None, exact_map=True)


@JOBS.add("Mean map, 4,000 rows")
def mean_map(service: Service, inputs: Inputs) -> Row:
    rows = inputs.some_tracks(4000)
    model, peer = service.fit(service.upload(rows), GLACIER), scikit.glacier(rows)
    return race(
        lambda: inside(service.ask(model, "predict", {"at": inputs.grid, "outputs": ["mean"]})["mean"]),
        {"scikit-learn": lambda: peer.predict(inputs.cells)},
        same,
    )


@JOBS.add("Matérn by maximum likelihood, 2,000 rows")
def likelihood(service: Service, inputs: Inputs) -> Row:
    rows = inputs.some_tracks(2000)
    spec = {**SLOPE, "kernel": {"type": "matern", "length_scale": {}}, "mean": GLACIER["mean"], "fit": {"method": "ml"}}
    return race(
        lambda: service.fit(service.upload(rows), spec)["log_likelihood"],
        {"scikit-learn": lambda: scikit.glacier_likelihood(rows)},
        as_likely,
    )


@JOBS.add("Ordinary kriging, 4,000 rows")
def ordinary(service: Service, inputs: Inputs) -> Row:
    rows = inputs.some_tracks(4000)
    return race(
        lambda: inside(
            service.ask(service.fit(service.upload(rows), ORDINARY), "predict", {"at": inputs.grid})["mean"]
        ),
        {"PyKrige": lambda: geostatistics.pykrige_survey(rows, inputs.cells)},
        same,
        flops=4000**2 * (4000 / 3 + len(inputs.cells)),
    )


@JOBS.add("100 conditional simulations, 23,359 rows")
def simulations(service: Service, inputs: Inputs) -> Row:
    dataset = service.upload(inputs.tracks)
    request = {"at": inputs.grid, "count": 100, "include_noise": True}
    return race(
        lambda: service.ask(service.fit(dataset, ORDINARY), "simulate", request),
        {"gstat, 30 neighbours": lambda: geostatistics.gstat_survey("simulate", inputs.tracks, inputs.cells)},
    )


def beside_a_mesh(service: Service, inputs: Inputs, steps: int) -> Row:
    """Draws scatter too much to show an error, so that of the mesh is taken from its kriged means."""
    field, dataset = spde.Field(2, 80000, 0.5, steps), service.upload(inputs.tracks)
    kernel = {"type": "matern", "nu": 1, "variance": field.variance, "length_scale": field.length}
    spec = {**SLOPE, "kernel": kernel, "noise": {"variance": field.noise}, "mean": GLACIER["mean"]}
    model = service.fit(dataset, spec)
    kriged = service.ask(model, "predict", {"at": inputs.grid})
    errors = (field.solve(inputs.tracks, inputs.cells)[0] - inside(kriged["mean"])) / inside(kriged["sd"])
    check = f"means off by {model['approximation']['mean_error']:.3f}, {np.sqrt(np.mean(errors**2)):.2f} sd"
    request = {"at": inputs.grid, "count": 100, "include_noise": True}
    return race(
        lambda: service.ask(service.fit(dataset, spec), "simulate", request),
        {f"gstlearn, {steps} nodes a range": lambda: field.solve(inputs.tracks, inputs.cells, draws=100)},
        lambda *_: (True, check),
    )


JOBS["100 simulations of a Matérn 1, beside gstlearn's own mesh"] = partial(beside_a_mesh, steps=18)
JOBS["100 simulations of a Matérn 1, beside a fine mesh"] = partial(beside_a_mesh, steps=80)


@JOBS.add("Default kernel, held-out tracks")
def held_out_tracks(service: Service, inputs: Inputs) -> Row:
    """Rows come track after track, so a leap between two of them starts the next."""
    rows = inputs.tracks
    is_held = np.hypot(rows.x.diff(), rows.y.diff()).gt(20000).cumsum() % 5 == 0
    train, test = service.upload(rows[~is_held]), service.upload(rows[is_held])
    seconds, model = timed(lambda: service.fit(train, SLOPE))
    coverage = service.ask(model, "validate", {"method": "holdout", "dataset": test})["scores"]["coverage_95"]
    return Row(seconds, check=f"95% intervals hold {coverage:.1%} of the values on every fifth track")
