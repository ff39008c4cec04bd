"""gstlearn's SPDE, which solves for a Matérn field on a mesh."""

from dataclasses import dataclass

import gstlearn as gl
import numpy as np
import pandas as pd

from inputs import Array, map_points


def points(places: Array) -> gl.Db:
    table = gl.Db.create()
    table["x"], table["y"] = places.T
    table.setLocators(["x", "y"], gl.ELoc.X)
    return table


@dataclass
class Field:
    """A Matérn 1 with a mean of zero. The mesh has `steps` nodes along a range."""

    variance: float
    length: float
    noise: float
    steps: int

    def solve(self, rows: pd.DataFrame, cells: Array, draws: int = 0) -> Array:
        """Conditional draws, noise included; or with none, the mean."""
        data, targets = points(map_points(rows)), points(cells)
        data["z"] = rows.slope.to_numpy()
        data.setLocator("z", gl.ELoc.Z)
        # Its scale lacks the factor √(2ν).
        model = gl.Model.createFromParam(gl.ECov.MATERN, self.length / np.sqrt(2), self.variance, 1, flagRange=False)
        model.addCovFromParam(gl.ECov.NUGGET, sill=self.noise)
        first, settings = (
            targets.getNColumn(),
            {"useCholesky": 1, "params": gl.SPDEParam.create(self.steps, self.steps)},
        )
        if draws:
            gl.simulateSPDE(data, targets, model, draws, **settings)
        else:
            gl.krigingSPDE(data, targets, model, **settings)
        return np.array([targets.getColumnByColIdx(column) for column in range(first, targets.getNColumn())])
