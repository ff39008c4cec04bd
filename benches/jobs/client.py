"""Whole jobs through the Python client, from frames to frames."""

import kriged
import numpy as np
import pandas as pd

from cases import Case
from inputs import Array, centres
from peers import scikit
from service import Service
from timing import Jobs, Row, as_close_to, race, same

JOBS = Jobs()


@JOBS.each("Frames: 10,000 means and sds from rows, {}", Case(50, 2), Case(600, 2), Case(3000, 5))
def frames(service: Service, case: Case) -> Row:
    rows, places = case.table, pd.DataFrame(case.places, columns=case.names)
    with kriged.Client(service.url) as client:

        def ours() -> Array:
            model = client.fit(rows, **case.spec())
            found = model.predict(places)[["mean", "sd"]].to_numpy().T
            model.delete()
            return np.asarray(found)

        return race(ours, {"scikit-learn": lambda: scikit.fixed(case).predict(case.places, return_std=True)}, same)


@JOBS.each("xarray: a map of 500 × 500 means, {}", Case(50, 2), Case(2000, 2))
def grid(service: Service, case: Case) -> Row:
    steps, peer = centres(500), scikit.fixed(case)
    cells = np.stack(np.meshgrid(steps, steps[::-1]), -1).reshape(-1, 2)
    with kriged.Client(service.url) as client:
        model, at = client.fit(case.table, **case.spec()), {"grid": {"bounds": [0, 0, 1, 1], "cell": 1 / 500}}
        peers = {"scikit-learn": lambda: scikit.means(peer, cells)}
        row = race(lambda: model.predict(at, outputs=["mean"])["mean"].to_numpy().ravel(), peers, same)
        model.delete()
        return row


@JOBS.each("`Regressor`: choose, fit and predict 10,000, {}", Case(100, 2), Case(1500, 2), Case(1500, 5))
def regressor(service: Service, case: Case) -> Row:
    with kriged.Regressor(url=service.url) as ours:
        return race(
            lambda: ours.fit(case.points, case.values).predict(case.places),
            {"scikit-learn, given the kernel": lambda: scikit.fitted(case).predict(case.places)},
            as_close_to(case.held_out),
        )
