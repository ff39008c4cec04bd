"""GPBoost: exact on few rows, and by its default Vecchia approximation on many."""

import gpboost
import numpy as np
import pandas as pd

from cases import TAPER, Case
from inputs import Array, map_points


def model(case: Case, fitted: bool) -> gpboost.GPModel:
    if case.family == "tapered Matérn":
        taper = {"gp_approx": "tapering", "cov_fct_taper_range": TAPER, "cov_fct_taper_shape": 1.0}
        return gpboost.GPModel(gp_coords=case.points, cov_function="matern", cov_fct_shape=case.nu, **taper)
    name = "gaussian" if case.nu == np.inf else "matern"
    return gpboost.GPModel(
        gp_coords=case.points,
        cov_function=f"{name}_ard" if fitted and case.inputs > 2 else name,
        cov_fct_shape=0 if case.nu == np.inf else case.nu,
        gp_approx="vecchia" if case.rows > 5000 else "none",
    )


def likelihood(case: Case) -> float:
    fitted = model(case, True)
    fitted.fit(y=case.values)
    return -float(fitted.get_current_neg_log_likelihood())


def predict(case: Case, fitted: bool = False) -> Array:
    """Means and sds."""
    process, given = model(case, fitted), {}
    if fitted:
        process.fit(y=case.values)
    else:
        length = case.length * (np.sqrt(2) if case.nu == np.inf else 1)
        given = {"y": case.values, "cov_pars": np.array([case.noise, 1, length])}
    found = process.predict(gp_coords_pred=case.places, predict_var=True, predict_response=False, **given)
    return np.array([found["mu"], np.sqrt(found["var"])])


def responses(case: Case, likelihood: str, inversion: str) -> Array:
    """By its Vecchia-Laplace approximation."""
    process = gpboost.GPModel(
        gp_coords=case.points,
        cov_function="matern",
        cov_fct_shape=case.nu,
        likelihood=likelihood,
        gp_approx="vecchia",
        matrix_inversion_method=inversion,
    )
    process.fit(y=case.values)
    return np.asarray(process.predict(gp_coords_pred=case.places, predict_response=True)["mu"])


def holdout(train: pd.DataFrame, test: pd.DataFrame, target: str) -> Array:
    """Means, under an exponential kernel and a linear trend."""

    def design(rows: pd.DataFrame) -> Array:
        return np.column_stack([np.ones(len(rows)), map_points(rows) - map_points(train).mean(0)])

    process = gpboost.GPModel(gp_coords=map_points(train), cov_function="exponential", gp_approx="vecchia")
    process.fit(y=train[target].to_numpy(), X=design(train))
    return np.asarray(process.predict(gp_coords_pred=map_points(test), X_pred=design(test), predict_var=True)["mu"])
