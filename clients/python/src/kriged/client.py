"""Datasets and models on a server."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

import httpx

from . import frames
from .errors import Json, warn_of
from .transport import Transport, plain

if TYPE_CHECKING:
    import pandas as pd

PLACES = {"points", "records", "columns", "dataset", "range", "grid", "regions"}


def path_of(collection: str, reference: str) -> str:
    return f"/{collection}/{quote(reference, safe='')}"


def rows_of(data: Any) -> Json:
    """From a mapping of columns, or a list of records."""
    return {"columns" if isinstance(data, Mapping) else "records": data}


class Client:
    """`url` and `key` default to KRIGED_URL and KRIGED_API_KEY. `progress` shows a bar, by default on a terminal."""

    def __init__(
        self, url: str | None = None, key: str | None = None, *, progress: bool | None = None, retries: int = 6
    ) -> None:
        url = url or os.environ.get("KRIGED_URL", "http://localhost:8080")
        self.transport = Transport(url, key or os.environ.get("KRIGED_API_KEY"), progress, retries)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.transport.http.close()

    def upload(self, data: Any, **options: Any) -> "Dataset":
        """Of a frame, a file's path, its bytes, a mapping of columns or a list of records."""
        if isinstance(data, str | os.PathLike):
            data = Path(data).read_bytes()
        body = frames.to_arrow(data) if frames.is_frame(data) else data if isinstance(data, bytes) else rows_of(data)
        return Dataset(self, warn_of(self.transport.compute("/datasets", body, stores=True, query=options).json()))

    def dataset(self, reference: str) -> "Dataset":
        return Dataset(self, self.transport.send("GET", path_of("datasets", reference)).json())

    def fit(self, data: Any, inputs: list[str], target: str | list[str], **spec: Any) -> "Model":
        """`data` is a dataset, its id or name, or what `upload` takes. Rows that come this way go with the model."""
        with ExitStack() as cleanup:
            if isinstance(data, Mapping | list):
                source = rows_of(data)
            else:
                source = self.reference(data, cleanup, inline=True)
            body = {"dataset": source, "inputs": inputs, "target": target, **self.with_ids(spec, cleanup)}
            model = self.transport.compute("/models", body, stores=True).json()
            cleanup.pop_all()
        return Model(self, warn_of(model))

    def model(self, reference: str) -> "Model":
        """By its id, or by a name, which it then follows from version to version."""
        return Model(self, self.transport.send("GET", path_of("models", reference)).json(), reference)

    def models(self, name: str | None = None) -> Iterator["Model"]:
        """Newest first. With a name, its versions."""
        query = {} if name is None else {"name": name}
        while True:
            page = self.transport.send("GET", "/models", params=query).json()
            yield from (Model(self, item) for item in page["items"])
            if not page["next"]:
                return
            query["before"] = page["items"][-1]["id"]

    def promote(self, name: str, model: "Model | str", **conditions: "Model | str | None") -> "Model":
        """Makes the name stand for the model. `if_current` is what it must stand for until now."""
        body = self.with_ids({"model": model, **conditions}, ExitStack())
        return Model(self, self.transport.send("PUT", path_of("names", name), json=body).json(), name)

    def delete_name(self, name: str) -> None:
        self.transport.send("DELETE", path_of("names", name))

    def compare(self, models: list["Model | str"], **request: Any) -> Json:
        with ExitStack() as cleanup:
            body = self.with_ids({"models": models, **request}, cleanup)
            return warn_of(self.transport.compute("/comparisons", body).json())

    def reference(self, data: Any, cleanup: ExitStack, **options: Any) -> Any:
        """The id of what is stored, or else of an upload that lasts until the clean-up."""
        if isinstance(data, Dataset | Model):
            return data.id
        if isinstance(data, str):
            return data
        dataset = self.upload(data, **options)
        cleanup.callback(dataset.delete)
        return dataset.id

    def with_ids(self, value: Any, cleanup: ExitStack) -> Any:
        """With an id for each dataset, model, frame or path within."""
        if isinstance(value, Dataset | Model | os.PathLike) or frames.is_frame(value):
            return self.reference(value, cleanup)
        if isinstance(value, dict):
            return {key: self.with_ids(item, cleanup) for key, item in value.items()}
        return [self.with_ids(item, cleanup) for item in value] if isinstance(value, list) else value


@dataclass
class Dataset:
    client: Client = field(repr=False)
    info: Json

    @property
    def id(self) -> str:
        return str(self.info["id"])

    def read(self) -> "pd.DataFrame":
        return frames.from_arrow(
            self.client.transport.compute(f"/datasets/{self.id}/data", None, query={"format": "arrow_stream"})
        )

    def variogram(self, inputs: list[str], target: str | list[str], **request: Any) -> Json:
        with ExitStack() as cleanup:
            body = self.client.with_ids({"inputs": inputs, "target": target, **request}, cleanup)
            return warn_of(self.client.transport.compute(f"/datasets/{self.id}/variogram", body).json())

    def delete(self) -> None:
        self.client.transport.send("DELETE", path_of("datasets", self.id))


@dataclass
class Model:
    """`info` is the server's description. Requests go to `reference`, if it was fetched by a name."""

    client: Client = field(repr=False)
    info: Json
    reference: str | None = None

    @property
    def id(self) -> str:
        return str(self.info["id"])

    @property
    def spec(self) -> Json:
        return dict(self.info["spec"])

    def predict(self, at: Any, **request: Any) -> Any:
        """A frame gives a frame, and a grid an xarray.Dataset. Anything else gives the reply as a dict."""
        return self.estimate("predict", at, request)

    def simulate(self, at: Any, **request: Any) -> Any:
        """Gives the same kinds as `predict`."""
        return self.estimate("simulate", at, request)

    def validate(self, **request: Any) -> Json:
        return warn_of(self.ask("validate", request).json())

    def suggest(self, goal: str, at: Any = None, **request: Any) -> Json:
        places = {} if at is None else {"at": places_of(at)}
        return warn_of(self.ask("suggest", {"goal": goal, **places, **request}).json())

    def append(self, rows: Any, **request: Any) -> "Model":
        """Gives the new version. A model with a name extends that name's current one."""
        with ExitStack() as cleanup:
            is_inline, name = isinstance(rows, Mapping | list), self.reference or self.info["name"]
            source = rows_of(rows) if is_inline else {"dataset": self.client.reference(rows, cleanup, nodata="none")}
            reply = self.client.transport.compute(
                path_of("models", name or self.id) + "/rows", source | request, stores=True
            )
        return Model(self.client, warn_of(reply.json()), self.reference if self.reference != self.id else None)

    def delete(self) -> None:
        self.client.transport.send("DELETE", path_of("models", self.id))

    def ask(self, operation: str, request: Json, **query: str) -> httpx.Response:
        with ExitStack() as cleanup:
            path = f"{path_of('models', self.reference or self.id)}/{operation}"
            return self.client.transport.compute(path, self.client.with_ids(request, cleanup), query=query)

    def estimate(self, operation: str, at: Any, request: Json) -> Any:
        places = places_of(at)
        given = next((value for value in places.values() if frames.is_frame(value)), None)
        if given is not None:
            return frames.beside(
                frames.from_arrow(self.ask(operation, {"at": places, **request}, format="arrow_stream")), given
            )
        if "contours" in request:
            return self.ask(operation, {"at": places, **request}, format="geojson").json()
        reply = warn_of(self.ask(operation, {"at": places, **request}).json())
        return frames.to_xarray(reply, plain(request), self.spec["inputs"]) if "grid" in reply else reply


def places_of(at: Any) -> Json:
    """The API's `at`, from itself, a frame, a dataset, a mapping of columns, or a list of points or of records."""
    if frames.is_geo_frame(at) and at.geom_type.str.endswith("Polygon").any():
        return {"regions": at}
    if frames.is_frame(at) or isinstance(at, Dataset | os.PathLike | str):
        return {"dataset": at}
    if isinstance(at, Mapping):
        return dict(at) if at.keys() & PLACES else rows_of(at)
    return rows_of(at) if len(at) and isinstance(at[0], Mapping) else {"points": at}
