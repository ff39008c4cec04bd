"""Each format, in and out. An upload is stored durably, which its peer does not do."""

import io
import json
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from PIL import Image

from cases import Case
from inputs import Array, Inputs
from peers import scikit
from service import Service
from timing import Jobs, Row, race

JOBS = Jobs()


def geojson(rows: pd.DataFrame) -> bytes:
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [row.pop("x"), row.pop("y")]},
            "properties": row,
        }
        for row in rows.to_dict("records")
    ]
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def arrow(rows: pd.DataFrame) -> bytes:
    file = io.BytesIO()
    rows.to_feather(file, compression="uncompressed")
    return file.getvalue()


def picture(kind: str, rows: pd.DataFrame) -> bytes:
    file, values = io.BytesIO(), rows["mean"].to_numpy().reshape(int(np.sqrt(len(rows))), -1)
    shades = (255 * (values - values.min()) / np.ptp(values)).astype(np.uint8) if kind == "png" else values
    Image.fromarray(shades).save(file, kind)
    return file.getvalue()


WRITERS: dict[str, Callable[[pd.DataFrame], bytes]] = {
    "CSV": lambda rows: rows.to_csv(index=False).encode(),
    "JSON": lambda rows: json.dumps({"columns": rows.to_dict("list")}).encode(),
    "GeoJSON": geojson,
    "Arrow": arrow,
    "Parquet": lambda rows: rows.to_parquet(),
    "GeoTIFF": partial(picture, "tiff"),
    "PNG": partial(picture, "png"),
}
READERS: dict[str, Callable[[io.BytesIO], object]] = {
    "CSV": pd.read_csv,
    "JSON": lambda file: pd.DataFrame(json.load(file)["columns"]),
    "GeoJSON": json.load,
    "Arrow": pd.read_feather,
    "Parquet": pd.read_parquet,
}


def upload(service: Service, _: Inputs, kind: str, count: int) -> Row:
    values = np.random.default_rng(0).uniform(0, 80, (count, 4)).round(6)
    body = WRITERS[kind](pd.DataFrame(values, columns=["x", "y", "z", "sd"]))
    return race(
        lambda: service.send("/v1/datasets", body, "application/octet-stream"),
        {"pandas, only reading": lambda: READERS[kind](io.BytesIO(body))},
    )


def download(service: Service, _: Inputs, kind: str) -> Row:
    case, side = Case(50, 2), 500
    model, peer = service.fit(case.dataset, case.spec()), scikit.fixed(case)
    request = {"at": {"grid": {"bounds": [0, 0, 1, 1], "cell": 1 / side}}, "outputs": ["mean"]}
    cells: Array = (np.indices((side, side)).reshape(2, -1).T + 0.5) / side

    def theirs() -> bytes:
        rows = pd.DataFrame(cells, columns=["x", "y"]).assign(mean=peer.predict(cells))
        return WRITERS[kind](rows[["mean"]] if kind == "JSON" else rows)

    path = f"/v1/models/{model['id']}/predict?format={kind.lower()}"
    return race(lambda: service.send(path, request), {"scikit-learn": theirs})


for name in READERS:
    JOBS[f"Upload of 50,000 rows as {name}"] = partial(upload, kind=name, count=50_000)
for name in ("CSV", "JSON"):
    JOBS[f"Upload of 1,000,000 rows as {name}"] = partial(upload, kind=name, count=1_000_000)
for name in ("JSON", "CSV", "GeoJSON", "Arrow", "GeoTIFF", "PNG"):
    JOBS[f"250,000 means from 50 rows, as {name}"] = partial(download, kind=name)
