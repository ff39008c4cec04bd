"""celerite2, for one input. Its Matérn 1.5 is a close approximation."""

import celerite2
import numpy as np
from scipy.optimize import minimize

from cases import Case
from inputs import Array


def process(case: Case, variance: float, length: float, noise: float) -> celerite2.GaussianProcess:
    if case.nu == 0.5:
        term = celerite2.terms.RealTerm(a=variance, c=1 / length)
    else:
        term = celerite2.terms.Matern32Term(sigma=np.sqrt(variance), rho=length)
    return celerite2.GaussianProcess(term, case.points[:, 0], diag=noise)


def fixed(case: Case) -> celerite2.GaussianProcess:
    return process(case, 1, case.length, case.noise)


def likelihood(case: Case) -> float:
    """One start, at the true parameters."""
    start = np.log([1, case.length, case.noise])
    bounds = [(value - 8, value + 8) for value in start]
    found = minimize(lambda logs: -process(case, *np.exp(logs)).log_likelihood(case.values), start, bounds=bounds)
    return -float(found.fun)


def predict(case: Case) -> Array:
    mean, variance = fixed(case).predict(case.values, case.places[:, 0], return_var=True)
    return np.array([mean, np.sqrt(variance)])
