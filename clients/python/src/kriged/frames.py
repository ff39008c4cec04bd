"""Frames on their way in, and frames and arrays from replies. Each library is imported only where it is used."""

import io
import sys
import warnings
from typing import TYPE_CHECKING, Any

import httpx

from .errors import Json, KrigedWarning

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


def is_frame(data: object) -> bool:
    return isinstance(data, getattr(sys.modules.get("pandas"), "DataFrame", ()))


def is_geo_frame(data: object) -> bool:
    return isinstance(data, getattr(sys.modules.get("geopandas"), "GeoDataFrame", ()))


def to_arrow(frame: "pd.DataFrame") -> bytes:
    """A named index becomes columns."""
    import pyarrow as pa

    frame = frame.reset_index(drop=all(name is None for name in frame.index.names) and frame.index.dtype.kind != "M")
    frame = frame.rename(columns=str)
    for name in frame.columns[frame.dtypes == "object"]:
        # Arrow takes no column that mixes numbers and text, as one with `<0.5` does.
        frame[name] = frame[name].astype("string")
    table = pa.table(frame.to_arrow()) if is_geo_frame(frame) else pa.Table.from_pandas(frame)
    file = io.BytesIO()
    with pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)
    return file.getvalue()


def from_arrow(reply: httpx.Response) -> "pd.DataFrame":
    import pyarrow as pa

    for code in filter(None, reply.headers.get("kriged-warnings", "").split(", ")):
        warnings.warn(code, KrigedWarning, stacklevel=3)
    frame = pa.ipc.open_stream(reply.content).read_pandas()
    frame.attrs = {
        name: reply.headers[f"kriged-{name}"] for name in ("model", "seed") if f"kriged-{name}" in reply.headers
    }
    return frame


def beside(results: "pd.DataFrame", targets: "pd.DataFrame") -> "pd.DataFrame":
    """With the targets' index, and their geometry if they have one."""
    results = results.set_axis(targets.index)
    if not is_geo_frame(targets):
        return results
    return sys.modules["geopandas"].GeoDataFrame(results, geometry=targets.geometry.array)


def to_xarray(reply: Json, request: Json, inputs: list[str]) -> "xr.Dataset":
    import numpy as np
    import xarray as xr

    grid = reply["grid"]
    shape, bounds = grid["shape"], grid["bounds"]
    (west, south), (east, north) = bounds[:2], bounds[len(shape) :][:2]
    dims = inputs[: len(shape)][::-1]

    def centres(start: float, end: float, count: int) -> Any:
        return start + (end - start) * (np.arange(count) + 0.5) / count

    coordinates: Json = {inputs[0]: centres(west, east, shape[-1]), inputs[1]: centres(north, south, shape[-2])}
    if layers := grid.get("layers"):
        are_times = isinstance(layers[0], str)
        coordinates[inputs[2]] = (
            np.array([day.rstrip("Z") for day in layers], "datetime64[ns]") if are_times else layers
        )
    variables: Json = {}
    for name in reply.keys() & {"mean", "sd", "variance"}:
        variables[name] = (dims, np.array(reply[name], float).reshape(shape))
    for name, dim, labels in (
        ("quantiles", "probability", request.get("quantiles")),
        ("exceedance", "threshold", request.get("thresholds")),
        ("gradient", "input", inputs),
        ("draws", "draw", np.arange(1, request.get("count", 1) + 1)),
    ):
        if name in reply:
            variables[name], coordinates[dim] = ([dim, *dims], np.array(reply[name], float).reshape(-1, *shape)), labels
    for name in reply.keys() & {"fraction_above", "mean_above"}:
        variables[name] = (["threshold", "draw"], np.array(reply[name], float))
    attributes = {name: value for name in ("model", "seed") if (value := reply.get(name)) is not None}
    maps = xr.Dataset(dict(sorted(variables.items())), coordinates, attributes)
    return with_system(maps, grid["crs"], inputs) if grid["crs"] else maps


def with_system(maps: "xr.Dataset", crs: str, inputs: list[str]) -> "xr.Dataset":
    """By the CF conventions, which rioxarray and netCDF readers follow."""
    import pyproj

    maps = maps.assign_coords(spatial_ref=((), 0, pyproj.CRS(crs).to_cf())).assign_attrs(crs=crs)
    for name, axis in zip(inputs, "XY", strict=False):
        maps[name].attrs["axis"] = axis
    for variable in maps.data_vars.values():
        variable.attrs["grid_mapping"] = "spatial_ref"
    return maps
