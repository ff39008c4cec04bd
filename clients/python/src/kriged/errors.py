"""The server's problems and warnings, as Python's."""

import warnings
from typing import Any

Json = dict[str, Any]


class KrigedError(Exception):
    """A problem. `code` is stable, and `errors` points at the fields at fault."""

    def __init__(self, problem: Json) -> None:
        super().__init__(problem)
        self.status: int = problem["status"]
        self.code: str = problem["code"]
        self.detail: str = problem["detail"]
        self.errors: list[Json] = problem.get("errors", [])

    def __str__(self) -> str:
        return f"{self.code}: {self.detail}"


class KrigedWarning(UserWarning):
    """Something doubtful in an answer. Its text starts with its code."""


def warn_of(reply: Json) -> Json:
    for warning in reply.get("warnings", []):
        warnings.warn(f"{warning['code']}: {warning['detail']}", KrigedWarning, stacklevel=3)
    return reply
