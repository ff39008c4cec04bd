"""Tiles, many small requests, and memory under a mixed load."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from inputs import Inputs
from jobs.survey import GLACIER
from service import OPENER, Service
from small_requests import fastapi, wrk
from timing import Jobs, Row, timed

JOBS = Jobs()


@JOBS.add("A mean tile, 23,359 rows")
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


@JOBS.add("1,000 one-point predictions with sd, 500 rows")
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


@JOBS.add("Twenty minutes of mixed load")
def mixed_load(service: Service, inputs: Inputs) -> Row:
    small = service.fit(service.upload(inputs.some_tracks(500)), GLACIER)
    files = [inputs.some_tracks(rows).to_csv(index=False).encode() for rows in (300, 2000, 20000)]
    kept, peaks = service.stored, []
    with ThreadPoolExecutor() as background:
        load = background.submit(wrk, f"{service.url}/v1/models/{small['id']}/predict", 1200, 2)
        for _ in range(20):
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
    return Row(1200, check=f"peak MB in each minute: {', '.join(peaks)}")
