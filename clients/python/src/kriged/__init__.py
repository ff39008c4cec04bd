"""A client for kriged. Names of fields are those of the HTTP API."""

from typing import TYPE_CHECKING, Any

from .client import Client, Dataset, Model
from .errors import KrigedError, KrigedWarning

if TYPE_CHECKING:
    from .estimator import Regressor

__all__ = ["Client", "Dataset", "KrigedError", "KrigedWarning", "Model", "Regressor"]


def __getattr__(name: str) -> Any:
    """The estimator needs scikit-learn, which the rest does not."""
    if name != "Regressor":
        raise AttributeError(f"module 'kriged' has no attribute {name!r}")
    from .estimator import Regressor

    return Regressor
