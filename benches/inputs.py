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


def noisy_field(rows: int, noise: float = 0.25, seed: int = 0) -> pd.DataFrame:
    """Scattered over the unit square, from random waves whose covariance is exponential with length 0.1."""
    random = np.random.default_rng(seed)
    waves = 2000
    frequencies = random.standard_normal((2, waves)) / (0.1 * np.abs(random.standard_normal(waves)))
    phases = random.uniform(0, 2 * np.pi, waves)
    points = random.random((rows, 2))
    parts = [
        np.cos((part @ frequencies + phases).astype(np.float32)).sum(1)
        for part in np.array_split(points, 1 + rows // 5000)
    ]
    values = np.concatenate(parts) * np.sqrt(2 / waves) + np.sqrt(noise) * random.standard_normal(rows)
    return pd.DataFrame({"x": points[:, 0], "y": points[:, 1], "z": values})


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
