"""A kriged server of the benchmark's own, on loopback."""

import os
import socket
import subprocess
import tempfile
import threading
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pandas as pd
import psutil
import pyarrow as pa
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parent.parent
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
Json = dict[str, Any]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def wait_until_up(url: str) -> None:
    for _ in range(3000):
        try:
            OPENER.open(url).close()
            return
        except OSError:
            time.sleep(0.01)
    raise TimeoutError(url)


class Service:
    def __init__(self, url: str, pid: int, binary: Path, folder: str) -> None:
        self.binary = binary
        self.url = url
        self.folder = folder
        self.peak_bytes = 0
        self.process = psutil.Process(pid)
        self.stored: list[str] = []

    def watch_memory(self) -> None:
        try:
            while True:
                self.peak_bytes = max(self.peak_bytes, self.process.memory_info().rss)
                time.sleep(0.02)
        except psutil.NoSuchProcess:
            pass

    def send(
        self, path: str, body: Json | bytes, media_type: str = "application/json", prefer: str = "wait=3600"
    ) -> bytes:
        data = body if isinstance(body, bytes) else orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)
        request = urllib.request.Request(self.url + path, data, {"Content-Type": media_type, "Prefer": prefer})
        try:
            with OPENER.open(request) as reply:
                if "Location" in reply.headers:
                    self.stored.append(reply.headers["Location"])
                return bytes(reply.read())
        except urllib.error.HTTPError as error:
            raise RuntimeError(error.read().decode()) from None

    def post(self, path: str, body: Json) -> Json:
        return dict(orjson.loads(self.send(path, body)))

    def upload(self, csv: bytes | pd.DataFrame) -> str:
        data = csv if isinstance(csv, bytes) else csv.to_csv(index=False).encode()
        return str(orjson.loads(self.send("/v1/datasets", data, "text/csv"))["id"])

    def fit(self, dataset: str | Json, spec: Json) -> Json:
        return self.post("/v1/models", {"dataset": dataset, **spec})

    def ask(self, model: Json, operation: str, body: Json) -> Json:
        return self.post(f"/v1/models/{model['id']}/{operation}", body)

    def ask_arrow(self, model: Json, operation: str, body: Json) -> NDArray[np.float64]:
        """A row for each column of the reply."""
        file = self.send(f"/v1/models/{model['id']}/{operation}?format=arrow", body)
        return np.array([column.to_numpy() for column in pa.ipc.open_file(file).read_all().columns])

    def clean_up(self) -> None:
        for path in reversed(self.stored):
            OPENER.open(urllib.request.Request(self.url + path, method="DELETE")).close()


@contextmanager
def running(binary: Path, folder: str | None = None) -> Iterator[Service]:
    """Uses the Postgres at DATABASE_URL if that is set, and deletes what it stored there."""
    address = f"127.0.0.1:{free_port()}"
    with tempfile.TemporaryDirectory() as fresh:
        folder = folder or fresh
        settings = {"KRIGED_LISTEN": address, "KRIGED_DATA_DIR": folder, "KRIGED_API_KEYS": "", "RUST_LOG": "error"}
        process = subprocess.Popen([binary], env={**os.environ, **settings})
        try:
            wait_until_up(f"http://{address}/readyz")
            service = Service(f"http://{address}", process.pid, binary, folder)
            threading.Thread(target=service.watch_memory, daemon=True).start()
            yield service
            service.clean_up()
        finally:
            process.terminate()
            process.wait()
