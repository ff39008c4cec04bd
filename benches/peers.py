"""The same jobs in the tools that people use today. Python peers run in this process."""

import json
import subprocess
import tempfile
from pathlib import Path

import gpboost
import numpy as np
import pandas as pd
from pykrige.ok import OrdinaryKriging
from scipy.linalg import cholesky
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern, WhiteKernel

from inputs import Array
from service import Json


def points(rows: pd.DataFrame) -> Array:
    return np.asarray(rows[["x", "y"]], dtype=float)


def sklearn_glacier(rows: pd.DataFrame) -> GaussianProcessRegressor:
    kernel = 3 * RBF(80000) + 2 * Matern(80000, nu=0.5) + WhiteKernel(0.5)
    return GaussianProcessRegressor(kernel, alpha=rows.slope_sd.to_numpy() ** 2, optimizer=None).fit(
        points(rows), rows.slope
    )


def sklearn_story(rows: pd.DataFrame, cells: Array) -> tuple[Array, Array, Array]:
    """Draws by Cholesky, which is several times quicker than `sample_y`."""
    mean, covariance = sklearn_glacier(rows).predict(cells, return_cov=True)
    sd = np.sqrt(np.diag(covariance))
    root = cholesky(covariance, lower=True, overwrite_a=True, check_finite=False)
    draws = mean[:, None] + root @ np.random.default_rng(1).standard_normal((len(cells), 100))
    return mean, sd, (draws > 3).mean(1)


def sklearn_likelihood(rows: pd.DataFrame) -> float:
    kernel = 1.0 * Matern(50000, (1e2, 1e7), nu=1.5) + WhiteKernel(0.5)
    return float(GaussianProcessRegressor(kernel).fit(points(rows), rows.slope).log_marginal_likelihood_value_)


def pykrige_map(rows: pd.DataFrame, cells: Array) -> Array:
    variogram = {"psill": 2.0, "range": 3 * 80000.0, "nugget": 0.5}
    kriging = OrdinaryKriging(rows.x, rows.y, rows.slope, "exponential", variogram)
    return np.asarray(kriging.execute("points", cells[:, 0], cells[:, 1])[0])


def gpboost_holdout(train: pd.DataFrame, test: pd.DataFrame, target: str, linear_trend: bool) -> float:
    """Its default Vecchia model. Gives the held-out RMSE."""

    def design(rows: pd.DataFrame) -> Array:
        return np.column_stack([np.ones(len(rows)), *([points(rows) - points(train).mean(0)] if linear_trend else [])])

    model = gpboost.GPModel(gp_coords=points(train), cov_function="exponential", gp_approx="vecchia")
    model.fit(y=train[target].to_numpy(), X=design(train))
    predicted = model.predict(gp_coords_pred=points(test), X_pred=design(test), predict_var=True)
    return float(np.sqrt(np.mean((predicted["mu"] - test[target].to_numpy()) ** 2)))


def gstat(job: str, rows: pd.DataFrame, cells: Array) -> Json:
    """R times the job itself, so that its start does not count."""
    with tempfile.TemporaryDirectory() as folder:
        rows.to_csv(Path(folder) / "rows.csv", index=False)
        pd.DataFrame(cells, columns=["x", "y"]).to_csv(Path(folder) / "cells.csv", index=False)
        return dict(
            json.loads(subprocess.check_output(["Rscript", Path(__file__).with_name("gstat.R"), job], cwd=folder))
        )
