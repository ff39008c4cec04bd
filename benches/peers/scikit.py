"""scikit-learn."""

import warnings
from collections.abc import Callable

import emcee
import numpy as np
import pandas as pd
from scipy.linalg import cholesky
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process import kernels as k
from threadpoolctl import threadpool_limits

from cases import LOG_ODDS_SD, PERIOD, Case
from inputs import Array, map_points

warnings.filterwarnings("ignore", module="sklearn")


def glacier(rows: pd.DataFrame) -> GaussianProcessRegressor:
    kernel = 3 * k.RBF(80000) + 2 * k.Matern(80000, nu=0.5) + k.WhiteKernel(0.5)
    model = GaussianProcessRegressor(kernel, alpha=rows.slope_sd.to_numpy() ** 2, optimizer=None)
    return model.fit(map_points(rows), rows.slope)


def draws(model: GaussianProcessRegressor, places: Array, count: int) -> tuple[Array, Array]:
    """The mean, and draws by Cholesky, which is several times quicker than `sample_y`."""
    mean, covariance = model.predict(places, return_cov=True)
    covariance[np.diag_indices(len(places))] += 1e-10
    root = cholesky(covariance, lower=True, overwrite_a=True, check_finite=False)
    return mean, mean[:, None] + root @ np.random.default_rng(1).standard_normal((len(places), count))


def glacier_likelihood(rows: pd.DataFrame) -> float:
    kernel = 1.0 * k.Matern(50000, (1e2, 1e7), nu=1.5) + k.WhiteKernel(0.5)
    return float(GaussianProcessRegressor(kernel).fit(map_points(rows), rows.slope).log_marginal_likelihood_value_)


def signal(case: Case, length: float | Array, variance: float = 1) -> k.Kernel:
    kernels = {
        "squared exponential": k.RBF(length),
        "rational quadratic": k.RationalQuadratic(length, 2),
        "periodic": k.ExpSineSquared(1, PERIOD),
    }
    kernel = variance * kernels.get(case.family, k.Matern(length, nu=case.nu))
    return kernel + 1.0 * k.DotProduct(1) if case.family == "linear + Matérn" else kernel


def fixed(case: Case, points: Array | None = None, values: Array | None = None) -> GaussianProcessRegressor:
    model = GaussianProcessRegressor(signal(case, case.length), alpha=case.noise, optimizer=None)
    return model.fit(case.points if points is None else points, case.values if values is None else values)


def means(model: GaussianProcessRegressor, places: Array) -> Array:
    """In parts, its covariances stay small."""
    return np.concatenate([model.predict(part) for part in np.array_split(places, 1 + len(places) // 2500)])


def fitted(case: Case, points: Array | None = None, values: Array | None = None) -> GaussianProcessRegressor:
    """One start, at the true parameters."""
    kernel = signal(case, np.full(case.inputs, case.length) if case.inputs > 2 else case.length)
    return GaussianProcessRegressor(kernel + k.WhiteKernel(case.noise) if case.noise else kernel).fit(
        case.points if points is None else points, case.values if values is None else values
    )


def probabilities(case: Case, threads: int) -> Array:
    """By Laplace's method. One start, at the true parameters, and each search for the mode starts at the last one."""
    model = GaussianProcessClassifier(signal(case, case.length, LOG_ODDS_SD**2), warm_start=True)
    with threadpool_limits(threads):
        return np.asarray(model.fit(case.points, case.values).predict_proba(case.places)[:, 1])


def cross_validate(
    case: Case, folds: int, fit: Callable[[Case, Array, Array], GaussianProcessRegressor] = fixed
) -> float:
    fold = np.arange(case.rows) % folds
    errors = [
        fit(case, case.points[~held], case.values[~held]).predict(case.points[held], return_std=True)[0]
        - case.values[held]
        for held in (fold == index for index in range(folds))
    ]
    return float(np.sqrt(np.mean(np.concatenate(errors) ** 2)))


def effective_draws(case: Case, steps: int) -> float:
    """Samples the parameters with emcee, under wide log-normal priors. Gives the least effective sample size."""
    model = fitted(case)
    peak = model.kernel_.theta
    sampler = emcee.EnsembleSampler(
        12, len(peak), lambda theta: model.log_marginal_likelihood(theta) - np.sum((theta - peak) ** 2) / 8
    )
    sampler.random_state = np.random.RandomState(0).get_state()
    sampler.run_mcmc(peak + 0.1 * np.random.default_rng(0).standard_normal((12, len(peak))), steps)
    return float(12 * (steps - 50) / sampler.get_autocorr_time(discard=50, tol=0).max())
