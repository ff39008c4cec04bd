"""The benchmark's rows. Each times one job through HTTP, reading the reply included, and beside it a peer."""

import io
import json
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

import peers
from inputs import Array, Inputs, noisy_field
from service import OPENER, Json, Service, running
from small_requests import fastapi, wrk

T = TypeVar("T")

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
FITTED: Json = {"inputs": ["x", "y"], "target": "z", "kernel": {"type": "exponential", "length_scale": {}}}


@dataclass
class Row:
    seconds: float
    peer: str = ""
    peer_seconds: float = 0
    check: str = ""


JOBS: dict[str, Callable[[Service, Inputs], Row]] = {}


def job(title: str) -> Callable[[Callable[[Service, Inputs], Row]], None]:
    return lambda run: JOBS.update({title: run})


def timed(work: Callable[[], T]) -> tuple[float, T]:
    """The best of three runs, or of fewer once they have taken ten seconds."""
    times: list[float] = []
    while len(times) < 3 and sum(times) < 10:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def inside(values: list[float | None]) -> Array:
    return np.array([value for value in values if value is not None])


def story(service: Service, inputs: Inputs, rows: pd.DataFrame, exact_map: bool) -> Row:
    """The mean and sd come from the draws, unless a second request asks for their `exact_map`."""
    csv = rows.to_csv(index=False).encode()
    draws = {"at": inputs.grid, "count": 100, "seed": 1, "include_noise": True, "thresholds": [3]}

    def ours() -> Json:
        model = service.fit(service.upload(csv), GLACIER)
        reply = service.ask(model, "simulate", {**draws, "outputs": ["draws", "mean", "sd"]})
        return {
            **(service.ask(model, "predict", {"at": inputs.grid}) if exact_map else reply),
            "solver": model["solver"],
        }

    seconds, reply = timed(ours)
    peer_seconds, (mean, _, _) = timed(lambda: peers.sklearn_story(inputs.some_tracks(4000), inputs.cells))
    is_comparable = exact_map and len(rows) == 4000
    check = f"means differ by {np.abs(inside(reply['mean']) - mean).max():.0e}" if is_comparable else reply["solver"]
    return Row(seconds, "scikit-learn, 4,000 rows", peer_seconds, check)


job("Glacier story, 4,000 rows")(lambda service, inputs: story(service, inputs, inputs.some_tracks(4000), False))
job("Glacier story and exact map, 4,000 rows")(
    lambda service, inputs: story(service, inputs, inputs.some_tracks(4000), True)
)
job("Glacier story and map, all 23,359 rows")(lambda service, inputs: story(service, inputs, inputs.tracks, True))


@job("Mean map, 4,000 rows")
def mean_map(service: Service, inputs: Inputs) -> Row:
    rows = inputs.some_tracks(4000)
    model, peer = service.fit(service.upload(rows), GLACIER), peers.sklearn_glacier(rows)
    seconds, reply = timed(lambda: service.ask(model, "predict", {"at": inputs.grid, "outputs": ["mean"]}))
    peer_seconds, mean = timed(lambda: peer.predict(inputs.cells))
    return Row(
        seconds, "scikit-learn", peer_seconds, f"means differ by {np.abs(inside(reply['mean']) - mean).max():.0e}"
    )


@job("Matérn by maximum likelihood, 2,000 rows")
def likelihood(service: Service, inputs: Inputs) -> Row:
    rows = inputs.some_tracks(2000)
    spec = {**SLOPE, "kernel": {"type": "matern", "length_scale": {}}, "mean": GLACIER["mean"], "fit": {"method": "ml"}}
    seconds, model = timed(lambda: service.fit(service.upload(rows), spec))
    peer_seconds, peak = timed(lambda: peers.sklearn_likelihood(rows))
    return Row(
        seconds, "scikit-learn", peer_seconds, f"log-likelihood {model['log_likelihood']:.3f} against {peak:.3f}"
    )


@job("2,000 × 2,000 grid, mean and sd, 500 rows")
def large_grid(service: Service, inputs: Inputs) -> Row:
    model = service.fit(service.upload(inputs.some_tracks(500)), GLACIER)
    at = {"grid": {"bounds": [-200000, -2700000, 200000, -2300000], "cell": 200}}
    return Row(timed(lambda: len(service.send(f"/v1/models/{model['id']}/predict", {"at": at})))[0])


@job("Variogram, 23,359 rows")
def variogram(service: Service, inputs: Inputs) -> Row:
    dataset = service.upload(inputs.tracks)
    seconds, reply = timed(lambda: service.post(f"/v1/datasets/{dataset}/variogram", SLOPE))
    peer = peers.gstat("variogram", inputs.tracks, inputs.cells)
    return Row(
        seconds, "gstat", peer["seconds"], f"first bin {reply['semivariance'][0]:.4f} against {peer['value']:.4f}"
    )


@job("Ordinary kriging, 4,000 rows")
def ordinary(service: Service, inputs: Inputs) -> Row:
    rows = inputs.some_tracks(4000)
    seconds, reply = timed(
        lambda: service.ask(service.fit(service.upload(rows), ORDINARY), "predict", {"at": inputs.grid})
    )
    peer_seconds, mean = timed(lambda: peers.pykrige_map(rows, inputs.cells))
    return Row(seconds, "PyKrige", peer_seconds, f"means differ by {np.abs(inside(reply['mean']) - mean).max():.0e}")


@job("Leave one out, 300 rows")
def leave_one_out(service: Service, inputs: Inputs) -> Row:
    rows = inputs.some_tracks(300)
    seconds, reply = timed(
        lambda: service.ask(service.fit(service.upload(rows), ORDINARY), "validate", {"method": "loo"})
    )
    peer = peers.gstat("loo", rows, inputs.cells)
    return Row(seconds, "gstat", peer["seconds"], f"RMSE {reply['scores']['rmse']:.5f} against {peer['value']:.5f}")


@job("100 conditional simulations, 23,359 rows")
def simulations(service: Service, inputs: Inputs) -> Row:
    dataset = service.upload(inputs.tracks)
    request = {"at": inputs.grid, "count": 100, "include_noise": True}
    seconds, _ = timed(lambda: service.ask(service.fit(dataset, ORDINARY), "simulate", request))
    return Row(seconds, "gstat, 30 neighbours", peers.gstat("simulate", inputs.tracks, inputs.cells)["seconds"])


def holdout(service: Service, train: pd.DataFrame, test: pd.DataFrame, target: str, linear_trend: bool) -> Row:
    spec = {**FITTED, "target": target, "mean": {"type": "polynomial", "degree": int(linear_trend)}}
    files = [rows.to_csv(index=False).encode() for rows in (train, test)]

    def ours() -> Json:
        model = service.fit(service.upload(files[0]), spec)
        return service.ask(model, "validate", {"method": "holdout", "dataset": service.upload(files[1])})

    seconds, reply = timed(ours)
    peer_seconds, rmse = timed(lambda: peers.gpboost_holdout(train, test, target, linear_trend))
    return Row(seconds, "GPBoost", peer_seconds, f"RMSE {reply['scores']['rmse']:.4f} against {rmse:.4f}")


job("MODIS, fit and predict")(lambda service, inputs: holdout(service, *inputs.modis, "temperature", True))


@job("50,000 noisy rows, fit and predict")
def noisy(service: Service, _: Inputs) -> Row:
    rows = noisy_field(60000)
    return holdout(service, rows[:50000], rows[50000:], "z", False)


@job("A million noisy rows, fit and map to a million cells")
def million(service: Service, _: Inputs) -> Row:
    def fit_and_map(rows: int) -> float:
        csv = noisy_field(rows).to_csv(index=False).encode()
        at = {"grid": {"bounds": [0, 0, 1, 1], "cell": rows**-0.5}}
        return timed(lambda: service.ask(service.fit(service.upload(csv), FITTED), "predict", {"at": at}))[0]

    tenth, whole = fit_and_map(100_000), fit_and_map(1_000_000)
    return Row(whole, check=f"{whole / tenth:.1f} times a tenth of the work")


@job("100 simulations of a 1,000 × 1,000 grid, 100,000 rows")
def large_simulation(service: Service, _: Inputs) -> Row:
    model = service.fit(service.upload(noisy_field(100_000)), FITTED)
    request = {
        "at": {"grid": {"bounds": [0, 0, 1, 1], "cell": 0.001}},
        "count": 100,
        "outputs": ["mean", "sd"],
        "thresholds": [1],
    }
    return Row(timed(lambda: service.ask(model, "simulate", request))[0])


def against_dense(service: Service, rows: pd.DataFrame, kernel: Json, solver: str) -> Row:
    dataset, at = service.upload(rows), {"grid": {"bounds": [0, 0, 1, 1], "cell": 0.05}}

    def solve(name: str) -> Json:
        spec = {**FITTED, "kernel": kernel, "noise": {"variance": 0.25}, "solver": {"type": name}}
        return service.ask(service.fit(dataset, spec), "predict", {"at": at})

    (seconds, reply), (dense_seconds, dense) = timed(lambda: solve(solver)), timed(lambda: solve("dense"))
    return Row(
        seconds,
        "our dense",
        dense_seconds,
        f"sds differ by {np.abs(inside(reply['sd']) - inside(dense['sd'])).max():.0e}",
    )


@job("Sparse solver, 20,000 rows")
def sparse(service: Service, _: Inputs) -> Row:
    return against_dense(
        service, noisy_field(20000), {"type": "spherical", "variance": 1, "length_scale": 0.03}, "sparse"
    )


@job("Grid solver, 20,000 rows")
def grid(service: Service, _: Inputs) -> Row:
    x, y = np.meshgrid(np.linspace(0, 1, 200), np.linspace(0, 1, 100))
    rows = noisy_field(20000).assign(x=x.ravel(), y=y.ravel())
    return against_dense(service, rows, {"type": "squared_exponential", "variance": 1, "length_scale": 0.05}, "grid")


@job("Default kernel, held-out tracks")
def held_out_tracks(service: Service, inputs: Inputs) -> Row:
    """Rows come track after track, so a leap between two of them starts the next."""
    rows = inputs.tracks
    is_held = np.hypot(rows.x.diff(), rows.y.diff()).gt(20000).cumsum() % 5 == 0
    train, test = service.upload(rows[~is_held]), service.upload(rows[is_held])
    seconds, model = timed(lambda: service.fit(train, SLOPE))
    coverage = service.ask(model, "validate", {"method": "holdout", "dataset": test})["scores"]["coverage_95"]
    return Row(seconds, check=f"95% intervals hold {coverage:.1%} of the values on every fifth track")


@job("Dense solver, all 23,359 rows")
def all_dense(service: Service, inputs: Inputs) -> Row:
    dataset, at = service.upload(inputs.tracks), {"at": inputs.grid}
    start = time.perf_counter()
    model = service.fit(dataset, {**GLACIER, "solver": {"type": "dense"}})
    seconds = time.perf_counter() - start
    with running(Path(service.process.exe()), service.folder) as restarted:
        start = time.perf_counter()
        restarted.ask(model, "predict", {"at": {"points": [[0, -2500000]]}})
        loading = time.perf_counter() - start
        exact = restarted.ask(model, "predict", at)
    found = service.ask(service.fit(dataset, GLACIER), "predict", at)
    errors = [
        np.sqrt(np.mean(((inside(found[name]) - inside(exact[name])) / inside(exact["sd"])) ** 2))
        for name in ("mean", "sd")
    ]
    return Row(
        seconds,
        check=f"reloads in {loading:.1f} s; vecchia's mean is off by {errors[0]:.3f} sd, its sd by {errors[1]:.3f}",
    )


def upload_row(service: Service, body: Callable[[pd.DataFrame], bytes], media_type: str) -> Row:
    rows = pd.DataFrame(
        np.random.default_rng(0).uniform(0, 1e6, (1_000_000, 4)).round(3), columns=["x", "y", "z", "sd"]
    )
    csv, small, large = rows.to_csv(index=False).encode(), body(rows[:100_000]), body(rows)
    idle = service.process.memory_info().rss
    tenth, tenth_bytes = timed(lambda: service.send("/v1/datasets", small, media_type))[0], service.peak_bytes - idle
    seconds = timed(lambda: service.send("/v1/datasets", large, media_type))[0]
    check = f"{seconds / tenth:.1f} times the time and {(service.peak_bytes - idle) / tenth_bytes:.1f} times the memory of a tenth"
    return Row(seconds, "pandas, reading the CSV", timed(lambda: pd.read_csv(io.BytesIO(csv)))[0], check)


job("Upload of 1,000,000 rows as CSV")(
    lambda service, _: upload_row(service, lambda rows: rows.to_csv(index=False).encode(), "text/csv")
)
job("Upload of 1,000,000 rows as JSON")(
    lambda service, _: upload_row(
        service, lambda rows: json.dumps({"columns": rows.to_dict("list")}).encode(), "application/json"
    )
)


@job("A mean tile, 23,359 rows")
def tile(service: Service, inputs: Inputs) -> Row:
    model = service.fit(service.upload(inputs.tracks), {**GLACIER, "crs": "EPSG:3413"})
    # Each holds the middle of the survey, and the first holds all of it.
    tiles = ["2/1/0", "5/12/7", "6/24/15", "8/96/62", "10/386/250"]
    times = [
        timed(partial(OPENER.open, f"{service.url}/v1/models/{model['id']}/tiles/{tile}.png"))[0] for tile in tiles
    ]
    return Row(
        max(times),
        check=f"the slowest of zooms 2, 5, 6, 8 and 10: {', '.join(f'{1000 * each:.0f}' for each in times)} ms",
    )


@job("1,000 one-point predictions with sd, 500 rows")
def one_point(service: Service, inputs: Inputs) -> Row:
    rows = inputs.some_tracks(500)
    model = service.fit(service.upload(rows), GLACIER)
    url = f"{service.url}/v1/models/{model['id']}/predict"
    idle = wrk(url)
    with fastapi(rows) as peer_url:
        peer = wrk(peer_url)
    long_job = {
        **GLACIER,
        "dataset": service.upload(inputs.some_tracks(4000)),
        "noise": {},
        "fit": {"method": "mcmc"},
        "solver": {"type": "dense"},
    }
    service.send("/v1/models", long_job, prefer="respond-async")
    check = f"{idle.per_second:,.0f} a second; 99th percentile {wrk(url).p99_ms:.1f} ms beside a long job"
    return Row(1000 / idle.per_second, "scikit-learn, FastAPI", 1000 / peer.per_second, check)


@job("Five minutes of mixed load")
def mixed_load(service: Service, inputs: Inputs) -> Row:
    small = service.fit(service.upload(inputs.some_tracks(500)), GLACIER)
    files = [inputs.some_tracks(rows).to_csv(index=False).encode() for rows in (300, 2000, 20000)]
    kept, peaks = service.stored, []
    with ThreadPoolExecutor() as background:
        load = background.submit(wrk, f"{service.url}/v1/models/{small['id']}/predict", 300, 2)
        for _ in range(5):
            end, service.peak_bytes = time.monotonic() + 60, 0
            while time.monotonic() < end:
                service.stored = []
                for csv in files:
                    model = service.fit(service.upload(csv), GLACIER)
                    service.ask(model, "predict", {"at": inputs.grid})
                    service.ask(model, "validate", {"method": "loo"})
                service.ask(model, "simulate", {"at": inputs.grid, "count": 20})
                service.clean_up()
            peaks.append(f"{service.peak_bytes / 1e6:.0f}")
        load.result()
    service.stored = kept
    return Row(300, check=f"peak MB in each minute: {', '.join(peaks)}")
