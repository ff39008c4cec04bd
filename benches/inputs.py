"""The benchmark's data: synthetic by default, or from a folder of files."""

import io
import json
import subprocess
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from service import ROOT, Json

Array = NDArray[np.float64]
BOUNDS = [-225000, -2705000, 255000, -2305000]
CELL = 5000


def random_waves(points: Array, length: float, nu: float, seed: int = 2) -> Array:
    """A field whose covariance is close to a Matérn of variance 1."""
    random, waves = np.random.default_rng(seed), 2000
    stretch = np.sqrt(random.chisquare(2 * nu, waves) / (2 * nu)) if nu < np.inf else 1
    frequencies = random.standard_normal((points.shape[1], waves)) / (length * stretch)
    phases = random.uniform(0, 2 * np.pi, waves)
    parts = np.array_split(points, 1 + len(points) // 5000)
    sums = np.concatenate([np.cos((part @ frequencies + phases).astype(np.float32)).sum(1) for part in parts])
    return np.asarray(sums * np.sqrt(2 / waves), dtype=float)


def noisy_field(rows: int) -> pd.DataFrame:
    """Scattered over the unit square: an exponential field of length 0.1, with noise of variance 0.25."""
    random = np.random.default_rng(0)
    points = random.random((rows, 2))
    values = random_waves(points, 0.1, 0.5) + 0.5 * random.standard_normal(rows)
    return pd.DataFrame({"x": points[:, 0], "y": points[:, 1], "z": values})


def many_inputs(rows: int, inputs: int) -> pd.DataFrame:
    """Each input matters less than the last, the first ten times as much as the last."""
    random = np.random.default_rng(inputs)
    points = random.random((rows, inputs))
    signal = random_waves(points / np.geomspace(1, 10, inputs), 0.15 * np.sqrt(inputs), 2.5)
    names = [f"x{axis}" for axis in range(inputs)]
    return pd.DataFrame(points, columns=names).assign(z=signal + 0.1 * random.standard_normal(rows))


def half_hours(rows: int, drift: float) -> pd.DataFrame:
    """A daily and a weekly season, whose shapes change over `drift` days, and a few hours' memory."""
    days = np.arange(rows)[:, None] / 48
    values = 0.6 * random_waves(days, 0.12, 1.5) + 0.1 * np.random.default_rng(0).standard_normal(rows)
    knots = np.arange(0, days[-1, 0] + 1)
    for period, harmonics in [(1, 4), (7, 16)]:
        for wave in range(2, 2 * harmonics + 2):
            size = np.interp(days[:, 0], knots, random_waves(knots[:, None], drift, 0.5, 100 * period + wave))
            phase = 2 * np.pi * (wave // 2 * days[:, 0] / period + wave % 2 / 4)
            values += size * np.exp(-((wave / harmonics) ** 2)) * np.cos(phase) / np.sqrt(harmonics / 2)
    return pd.DataFrame({"day": days[:, 0], "z": values})


def seasons(is_drifting: bool, given: bool = False) -> Json:
    """The kernel for `half_hours`, with its parameters open unless they are `given`."""

    def term(kind: str, **parameters: float) -> Json:
        return {"type": kind, **(parameters if given else {})}

    terms = [{**term("periodic", variance=1, length_scale=0.4 / period**0.7), "period": period} for period in (1, 7)]
    if is_drifting:
        terms = [
            {"type": "product", "terms": [own, term("exponential", variance=1, length_scale=100)]} for own in terms
        ]
    return {"type": "sum", "terms": [*terms, term("matern", variance=0.36, length_scale=0.12)]}


def r_table(package: str, dataset: str, expression: str) -> pd.DataFrame:
    """From data that ship with an R package."""
    script = f"data({dataset}, package = '{package}'); write.csv({expression}, row.names = FALSE)"
    return pd.read_csv(io.BytesIO(subprocess.check_output(["Rscript", "-e", script])))


def centres(cells: int) -> Array:
    """Along one side of the unit square."""
    return (np.arange(cells) + 0.5) / cells


def map_points(rows: pd.DataFrame) -> Array:
    return np.asarray(rows[["x", "y"]], dtype=float)


def inside(values: list[float | None]) -> Array:
    return np.array([value for value in values if value is not None])


class Inputs:
    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    @cached_property
    def tracks(self) -> pd.DataFrame:
        if self.folder:
            return pd.read_csv(self.folder / "tracks.csv")
        return pd.read_csv(
            io.BytesIO(subprocess.check_output(["awk", "-v", "rows=23359", "-f", ROOT / "examples/survey.awk"]))
        )

    def some_tracks(self, rows: int) -> pd.DataFrame:
        return self.tracks.sample(rows, random_state=0)

    @cached_property
    def grid(self) -> Json:
        mask = json.loads(((self.folder or ROOT / "examples") / "basin.geojson").read_text())
        return {"grid": {"bounds": BOUNDS, "cell": CELL, "mask": mask}}

    @cached_property
    def cells(self) -> Array:
        x, y = np.meshgrid(
            np.arange(BOUNDS[0] + CELL / 2, BOUNDS[2], CELL), np.arange(BOUNDS[3] - CELL / 2, BOUNDS[1], -CELL)
        )
        inside = shapely.contains_xy(shapely.geometry.shape(self.grid["grid"]["mask"]), x, y)
        return np.column_stack([x[inside], y[inside]])

    @cached_property
    def modis(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        if not self.folder:
            raise FileNotFoundError("needs --data")
        return pd.read_csv(self.folder / "modis_train.csv.gz"), pd.read_csv(self.folder / "modis_test.csv.gz")
