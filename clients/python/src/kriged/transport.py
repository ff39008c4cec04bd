"""Requests that are repeated safely, and followed to their result."""

import contextlib
import datetime
import json
import math
import random
import time
import uuid
from collections.abc import Mapping
from typing import Any

import httpx
from tqdm.auto import tqdm

from .errors import Json, KrigedError

PASSING_STATUSES = (429, 502, 503, 504)


def plain(value: Any) -> Any:
    """What JSON can hold, from arrays, times and geometries. NaN and NaT become null."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, datetime.date):
        return None if str(value) == "NaT" else value.isoformat()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if hasattr(value, "__geo_interface__"):
        return plain(value.__geo_interface__)
    kind = getattr(getattr(value, "dtype", None), "kind", None)
    if kind == "M" and not hasattr(value.dtype, "tz"):
        # Nanoseconds would come out as integers.
        return plain(value.astype("datetime64[us]").tolist())
    if kind == "f" and abs(value.sum()) < math.inf:
        return value.tolist()
    return plain(value.tolist()) if hasattr(value, "tolist") else [plain(item) for item in value]


def problem_of(reply: httpx.Response) -> KrigedError:
    if reply.headers.get("content-type") == "application/problem+json":
        return KrigedError(reply.json())
    return KrigedError({"status": reply.status_code, "code": "not_from_kriged", "detail": reply.text[:300]})


class Transport:
    def __init__(self, url: str, key: str | None, progress: bool | None, retries: int) -> None:
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.http = httpx.Client(
            base_url=url.rstrip("/") + "/v1", headers=headers, timeout=httpx.Timeout(300, connect=10)
        )
        self.progress, self.retries = progress, retries

    def send(self, method: str, path: str, **arguments: Any) -> httpx.Response:
        """Tries again while the server is busy or out of reach."""
        attempt = 0
        while True:
            try:
                reply = self.http.request(method, path, **arguments)
            except httpx.TransportError:
                if attempt == self.retries:
                    raise
            else:
                # The lost reply to an earlier try may have been a success.
                if reply.is_success or (method == "DELETE" and attempt > 0 and reply.status_code == 404):
                    return reply
                if reply.status_code not in PASSING_STATUSES or attempt == self.retries:
                    raise problem_of(reply)
            time.sleep(min(0.25 * 2**attempt, 8) * random.uniform(0.5, 1.5))
            attempt += 1

    def compute(
        self, path: str, body: Json | bytes | None, *, stores: bool = False, query: Json | None = None
    ) -> httpx.Response:
        """Gives the result, however long it takes. What stores anything carries a key, so a retry adds nothing twice."""
        headers = {"Prefer": "wait=1"} | ({"Idempotency-Key": str(uuid.uuid4())} if stores else {})
        if isinstance(body, dict):
            headers["Content-Type"], body = "application/json", json.dumps(plain(body)).encode()
        request: Json = {"content": body, "params": query, "headers": headers}
        job = None
        try:
            reply = self.send("GET" if body is None else "POST", path, **request)
            if reply.status_code != 202:
                return reply
            job = reply.json()
            return self.follow(job)
        except KeyboardInterrupt:
            with contextlib.suppress(httpx.HTTPError, ValueError):
                # Hanging up cancels other work, but with a key it is a job at once, whose id the same key gives.
                if job is None and stores:
                    headers["Prefer"] = "respond-async"
                    job = self.http.post(path, **request).json()
                if job and "id" in job:
                    self.http.delete(f"/jobs/{job['id']}")
            raise

    def follow(self, job: Json) -> httpx.Response:
        hidden = None if self.progress is None else not self.progress
        layout = "{l_bar}{bar}| {elapsed}"
        with tqdm(total=1.0, desc=job["operation"], disable=hidden, leave=False, bar_format=layout) as bar:
            while True:
                bar.update(job["progress"] - bar.n)
                reply = self.send("GET", f"/jobs/{job['id']}/result", headers={"Prefer": "wait=1"})
                if reply.status_code != 202:
                    return reply
                job = reply.json()
