"""Synthetic problems of any size, for each family of kernel."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit

from inputs import Array, random_waves
from service import Json

PERIOD = 0.07
TAPER = 0.03
LOG_ODDS_SD = 2
# Of the data that each family is tried on.
SMOOTHNESS = {"exponential": 0.5, "spherical": 0.5, "Matérn 0.8": 0.8, "Matérn 2.5": 2.5, "squared exponential": np.inf}


@dataclass
class Case:
    """Rows scattered over the unit cube, from a field of variance 1."""

    rows: int
    inputs: int
    family: str = "Matérn 1.5"
    targets: int = 10_000
    noise: float = 0.1

    def __str__(self) -> str:
        return f"{self.rows:,} × {self.inputs}, {self.family}"

    @property
    def nu(self) -> float:
        return SMOOTHNESS.get(self.family, 1.5)

    @property
    def length(self) -> float:
        """A long series spans many lengths, and with more inputs a field must change more slowly to be learnt."""
        return min(0.2, 40 / self.rows) if self.inputs == 1 else 0.15 * (self.inputs / 2) ** 1.5

    @property
    def names(self) -> list[str]:
        return [f"x{axis}" for axis in range(self.inputs)]

    @cached_property
    def everything(self) -> tuple[Array, Array]:
        random = np.random.default_rng(self.rows + self.inputs)
        points = random.random((self.rows + self.targets, self.inputs))
        if self.inputs == 1:
            points[: self.rows].sort(0)
            points[self.rows :].sort(0)
        signal = random_waves(points, self.length, self.nu)
        if self.family == "periodic":
            signal = np.exp(np.sin(2 * np.pi * points[:, 0] / PERIOD))
        return points, self.observe(signal, random)

    def observe(self, signal: Array, random: np.random.Generator) -> Array:
        return np.asarray(signal + np.sqrt(self.noise) * random.standard_normal(len(signal)))

    @property
    def points(self) -> Array:
        return self.everything[0][: self.rows]

    @property
    def values(self) -> Array:
        return self.everything[1][: self.rows]

    @property
    def places(self) -> Array:
        return self.everything[0][self.rows :]

    @property
    def held_out(self) -> Array:
        return self.everything[1][self.rows :]

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.points, columns=self.names).assign(z=self.values)

    @cached_property
    def dataset(self) -> Json:
        return {"columns": {name: column.to_numpy().copy() for name, column in self.table.items()}}

    @property
    def at(self) -> Json:
        return {"at": {"points": self.places}}

    def spec(self, fitted: bool = False) -> Json:
        """With a known mean of zero. A fit has a length for each input only beyond two inputs."""

        def number(value: float) -> float | Json:
            return {} if fitted else value

        length: object = [{}] * self.inputs if fitted and self.inputs > 2 else number(self.length)
        radial = {"variance": number(1), "length_scale": length}
        matern = {"type": "matern", "nu": self.nu, **radial}
        kernels = {
            "squared exponential": {"type": "squared_exponential", **radial},
            "rational quadratic": {"type": "rational_quadratic", "alpha": number(2), **radial},
            "spherical": {"type": "spherical", **radial},
            "tapered Matérn": {"type": "product", "terms": [matern, {"type": "wendland", "length_scale": TAPER}]},
            "periodic": {"type": "periodic", **radial, "length_scale": number(1), "period": number(PERIOD)},
            "linear + Matérn": {
                "type": "sum",
                "terms": [{"type": "linear", "variance": number(1), "bias": number(1), "offset": 0}, matern],
            },
            "formula": {
                "type": "expression",
                "formula": "s * (1 + sqrt(3) * d / l) * exp(-sqrt(3) * d / l)",
                "parameters": {"s": number(1), "l": length},
            },
        }
        return {
            "inputs": self.names,
            "target": "z",
            "kernel": kernels.get(self.family, matern),
            "noise": {"variance": number(self.noise) if self.noise else 0},
            "mean": {"type": "known", "value": 0},
            "fit": {"method": "ml"},
        }

    @property
    def kriging_flops(self) -> float:
        """A triangular solve for each target."""
        return self.rows**2 * self.targets


@dataclass
class YesOrNo(Case):
    """One trial in each row, whose log-odds follow the field."""

    likelihood = "binomial"

    targets: int = 2000

    def observe(self, signal: Array, random: np.random.Generator) -> Array:
        return np.asarray(random.binomial(1, expit(LOG_ODDS_SD * signal)), dtype=float)

    def spec(self, fitted: bool = False) -> Json:
        spec = super().spec(fitted)
        del spec["noise"]
        return {**spec, "likelihood": {"type": self.likelihood}}


@dataclass
class Counts(YesOrNo):
    """The logarithm of their rate follows the field."""

    likelihood = "poisson"

    def observe(self, signal: Array, random: np.random.Generator) -> Array:
        return np.asarray(random.poisson(np.exp(signal)), dtype=float)


@dataclass
class Clumped(YesOrNo):
    """Counts of a negative binomial with a size of 3."""

    likelihood = "negative_binomial"

    def observe(self, signal: Array, random: np.random.Generator) -> Array:
        return np.asarray(random.negative_binomial(3, 3 / (3 + np.exp(signal))), dtype=float)


@dataclass
class Outlying(Case):
    """The noise is a Student's t with four degrees of freedom."""

    targets: int = 2000

    def observe(self, signal: Array, random: np.random.Generator) -> Array:
        return np.asarray(signal + np.sqrt(self.noise) * random.standard_t(4, len(signal)))

    def spec(self, fitted: bool = False) -> Json:
        return {**super().spec(fitted), "likelihood": {"type": "student_t"}}


@dataclass
class Split:
    """Rows of x, y and several targets, the first of which is sparse, and rows that it is held out of."""

    rows: pd.DataFrame
    held_out: pd.DataFrame

    @property
    def targets(self) -> list[str]:
        return list(self.rows.columns[2:])

    @classmethod
    def hiding(cls, table: pd.DataFrame, kept: int) -> "Split":
        """Hides the first target in all but the first rows. The others stay known there."""
        sparse = table.columns[2]
        return cls(table.assign(**{sparse: table[sparse].iloc[:kept]}), table.iloc[kept:])


def coregionalised(sparse: int, dense: int, targets: int = 2000) -> Split:
    """Three noisy mixtures of three exponential fields. The first is held out at new places."""
    random = np.random.default_rng(sparse + dense)
    points = random.random((dense + targets, 2))
    fields = np.array([random_waves(points, length, 0.5, seed) for seed, length in enumerate((0.15, 0.15, 0.05))])
    values = np.array([[0.9, 0.3, 0.3], [1, 0, 0], [0.5, -0.5, 0.7]]) @ fields
    values += 0.3 * random.standard_normal(values.shape)
    table = pd.DataFrame(np.column_stack([points, values.T]), columns=["x", "y", "a", "b", "c"])
    return Split(Split.hiding(table.iloc[:dense], sparse).rows, table.iloc[dense:])
