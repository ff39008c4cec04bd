"""Each format, in and out."""

import gzip
import io
import json
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import rasterio
from PIL import Image

from cases import Case
from inputs import Array, Inputs
from peers import scikit
from service import Json, Service
from timing import Jobs, Row, race, timed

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


def xlsx(rows: pd.DataFrame) -> bytes:
    file = io.BytesIO()
    rows.to_excel(file, engine="xlsxwriter", index=False)
    return file.getvalue()


def ods(rows: pd.DataFrame) -> bytes:
    """pandas takes hours to write a large one."""
    with tempfile.TemporaryDirectory() as folder:
        pyogrio.write_dataframe(rows, f"{folder}/rows.ods", driver="ODS")
        return Path(folder, "rows.ods").read_bytes()


def gslib(rows: pd.DataFrame) -> bytes:
    return str("Survey\n4\nx\ny\nz\nsd\n" + rows.to_csv(sep=" ", header=False, index=False)).encode()


def layer(extension: str, rows: pd.DataFrame) -> bytes:
    points = gpd.GeoDataFrame(rows[["z", "sd"]], geometry=gpd.points_from_xy(rows.x, rows.y), crs=32632)
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as other:
        path = Path(folder, f"points.{extension}")
        (points.to_parquet if extension == "parquet" else points.to_file)(path)
        return Path(shutil.make_archive(f"{other}/all", "zip", folder) if extension == "shp" else path).read_bytes()


def raster(values: Array, cell: float, crs: int = 32632, driver: str = "GTiff") -> bytes:
    """Its north-west corner is at (0, its height)."""
    (height, width), options = values.shape, {"compress": "deflate", "predictor": 3} if driver == "GTiff" else {}
    place = {"crs": f"EPSG:{crs}", "transform": rasterio.Affine(cell, 0, 0, 0, -cell, cell * height)}
    with rasterio.MemoryFile() as file:
        with file.open(driver=driver, count=1, height=height, width=width, dtype="float32", **place, **options) as out:
            out.write(values, 1)
        return bytes(file.read())


def cells(driver: str, rows: pd.DataFrame) -> bytes:
    return raster(rows["z"].to_numpy().reshape(-1, 1000), 10, driver=driver)


WRITERS: dict[str, Callable[[pd.DataFrame], bytes]] = {
    "CSV": lambda rows: rows.to_csv(index=False).encode(),
    "JSON": lambda rows: json.dumps({"columns": rows.to_dict("list")}).encode(),
    "GeoJSON": geojson,
    "Arrow": arrow,
    "Parquet": lambda rows: rows.to_parquet(),
    "GSLIB": gslib,
    "JSON Lines": lambda rows: rows.to_json(orient="records", lines=True).encode(),
    "gzipped CSV": lambda rows: gzip.compress(rows.to_csv(index=False).encode(), 6),
    "xlsx": xlsx,
    "ods": ods,
    "a zipped shapefile": partial(layer, "shp"),
    "GeoPackage": partial(layer, "gpkg"),
    "GeoParquet": partial(layer, "parquet"),
    "cells of a GeoTIFF": partial(cells, "GTiff"),
    "cells of an ASCII grid": partial(cells, "AAIGrid"),
    "GeoTIFF": partial(picture, "tiff"),
    "PNG": partial(picture, "png"),
}
READERS: dict[str, tuple[str, Callable[[io.BytesIO], object]]] = {
    "CSV": ("pandas", pd.read_csv),
    "JSON": ("pandas", lambda file: pd.DataFrame(json.load(file)["columns"])),
    "Arrow": ("pandas", pd.read_feather),
    "Parquet": ("pandas", pd.read_parquet),
    "GSLIB": ("pandas", partial(pd.read_csv, sep=r"\s+", skiprows=6, header=None)),
    "JSON Lines": ("pandas", partial(pd.read_json, lines=True)),
    "gzipped CSV": ("pandas", partial(pd.read_csv, compression="gzip")),
    "xlsx": ("pandas with calamine", partial(pd.read_excel, engine="calamine")),
    "ods": ("pandas with calamine", partial(pd.read_excel, engine="calamine")),
    "GeoJSON": ("GeoPandas", partial(gpd.read_file, use_arrow=True)),
    "a zipped shapefile": ("GeoPandas", partial(gpd.read_file, use_arrow=True)),
    "GeoPackage": ("GeoPandas", partial(gpd.read_file, use_arrow=True)),
    "GeoParquet": ("GeoPandas", gpd.read_parquet),
    "cells of a GeoTIFF": ("rasterio", lambda file: rasterio.open(file).read(masked=True)),
    "cells of an ASCII grid": ("rasterio", lambda file: rasterio.open(file).read(masked=True)),
}


def upload(service: Service, _: Inputs, kind: str, count: int) -> Row:
    values = np.random.default_rng(0).uniform(0, 80, (count, 4)).round(6)
    body = WRITERS[kind](pd.DataFrame(values, columns=["x", "y", "z", "sd"]))
    peer, read = READERS[kind]
    return race(
        lambda: service.send("/v1/datasets", body, "application/octet-stream"),
        {peer: lambda: read(io.BytesIO(body))},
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


def covariate(service: Service, _: Inputs, crs: int) -> Row:
    """The heights are in degrees, and the model is in `crs`. The check gives the same map's time without them."""
    random = np.random.default_rng(0)
    heights = service.send("/v1/datasets", raster(random.uniform(0, 99, (1000, 1000)), 0.001, 4326), "image/tiff")
    terrain, (lon, lat, z) = json.loads(heights)["id"], random.uniform(0, 1, (3, 200))
    kernel = {"type": "exponential", "variance": 1, "length_scale": 2e4}
    spec = {"inputs": ["lon", "lat"], "target": "z", "crs": f"EPSG:{crs}", "kernel": kernel, "noise": {"variance": 0.1}}
    grid = {"like": terrain} if crs == 4326 else {"bounds": [170_000, 5_000, 270_000, 105_000], "cell": 100}

    def seconds(mean: Json) -> float:
        model = service.fit({"columns": {"lon": lon, "lat": lat, "z": z}}, {**spec, "mean": mean})
        path, request = f"/v1/models/{model['id']}/predict?format=geotiff", {"at": {"grid": grid}, "outputs": ["mean"]}
        return timed(lambda: service.send(path, request))[0]

    return Row(seconds({"covariates": ["h"], "rasters": {"h": terrain}}), check=f"{seconds({}):.2f} s without it")


for rows in (50_000, 1_000_000):
    for name in READERS:
        JOBS[f"Upload of {rows:,} rows as {name}"] = partial(upload, kind=name, count=rows)
for where, code in (("its own grid", 4326), ("a grid in another system", 32631)):
    JOBS[f"A million means with a raster covariate, on {where}"] = partial(covariate, crs=code)
for name in ("JSON", "CSV", "GeoJSON", "Arrow", "GeoTIFF", "PNG"):
    JOBS[f"250,000 means from 50 rows, as {name}"] = partial(download, kind=name)
