"""A scikit-learn estimator whose model lives on the server."""

import contextlib
import uuid
import weakref
from typing import Any, Self

import httpx
import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from .client import Client, Model
from .errors import Json, KrigedError, warn_of

Array = NDArray[np.float64]


def remove(client: Client, name: str) -> None:
    with client, contextlib.suppress(KrigedError, httpx.HTTPError):
        client.delete_name(name)


class Regressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Like GaussianProcessRegressor. What is left as None is chosen from the data.

    `kernel`, `noise` and `mean` are fields of a model spec, and `spec` holds any others. The inputs are named x0, x1
    and so on. With `include_noise`, sds and samples are those of new measurements.

    Its model is deleted by `close`, by another `fit`, or when the estimator is collected. A closed or unpickled
    estimator stores its model again when it is next used.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        key: str | None = None,
        kernel: Json | None = None,
        noise: Json | None = None,
        mean: Json | None = None,
        spec: Json | None = None,
        include_noise: bool = False,
    ) -> None:
        self.url, self.key, self.spec, self.include_noise = url, key, spec, include_noise
        self.kernel, self.noise, self.mean = kernel, noise, mean

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.close()
        self.X_train_, self.y_train_ = validate_data(
            self, X, y, dtype=np.float64, y_numeric=True, copy=True, ensure_min_samples=1 if self.kernel else 3
        )
        given = {"kernel": self.kernel, "noise": self.noise, "mean": self.mean}
        model = self._store({name: value for name, value in given.items() if value is not None} | (self.spec or {}))
        own = ("dataset", "inputs", "target", "name", "keep")
        self.spec_ = {name: value for name, value in model.spec.items() if name not in own}
        self.log_marginal_likelihood_value_: float = model.info["log_likelihood"]
        return self

    def predict(self, X: ArrayLike, return_std: bool = False, return_cov: bool = False) -> Array | tuple[Array, Array]:
        if return_std and return_cov:
            raise ValueError("ask for at most one of return_std and return_cov")
        spread = ["sd"] * return_std + ["covariance"] * return_cov
        reply = self._model().predict(self._points(X), outputs=["mean", *spread], include_noise=self.include_noise)
        mean = np.array(reply["mean"], float)
        return (mean, np.array(reply[spread[0]], float)) if spread else mean

    def sample_y(self, X: ArrayLike, n_samples: int = 1, random_state: Any = 0) -> Array:
        """A row for each point, and a column for each joint draw."""
        seed = int(check_random_state(random_state).randint(2**31))
        reply = self._model().simulate(self._points(X), count=n_samples, seed=seed, include_noise=self.include_noise)
        return np.array(reply["draws"], float).T

    def close(self) -> None:
        if stored := self.__dict__.pop("_stored", None):
            stored[1]()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> Json:
        return {name: value for name, value in super().__getstate__().items() if name != "_stored"}

    def _points(self, X: ArrayLike) -> Json:
        return {"points": validate_data(self, X, dtype=np.float64, reset=False)}

    def _model(self) -> Model:
        check_is_fitted(self, "spec_")
        return self._stored[0] if hasattr(self, "_stored") else self._store(self.spec_)

    def _store(self, spec: Json) -> Model:
        inputs = {f"x{index}": column for index, column in enumerate(self.X_train_.T)}
        # A name of its own makes a retry replace the model, where an idempotency key would leave a job behind.
        client, name = Client(self.url, self.key), f"regressor {uuid.uuid4().hex}"
        release = weakref.finalize(self, remove, client, name)
        rows = {"columns": inputs | {"y": self.y_train_}, "nodata": "none"}
        body = {**spec, "dataset": rows, "inputs": list(inputs), "target": "y", "name": name, "keep": 1}
        model = Model(client, client.transport.compute("/models", body).json())
        self._stored: tuple[Model, Any] = (model, release)
        warn_of(model.info)
        return model
