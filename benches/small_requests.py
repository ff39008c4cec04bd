"""Many small predictions under wrk, beside scikit-learn behind FastAPI, and memory under a mixed load."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from service import free_port, wait_until_up

BODY = json.dumps({"at": {"points": [[10000, -2500000]]}})


@dataclass
class Load:
    per_second: float
    p99_ms: float


def wrk(url: str, seconds: int = 10, connections: int = 16) -> Load:
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(
            f"wrk.method = 'POST'; wrk.body = '{BODY}'; wrk.headers['Content-Type'] = 'application/json'\n"
            "done = function(_, latency) print('p99 ' .. latency:percentile(99)) end\n"
        )
        script.flush()
        report = subprocess.check_output(
            ["wrk", "-t1", f"-c{connections}", f"-d{seconds}", "-s", script.name, url], text=True
        )
    if "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(report)
    rate, p99 = (float(re.findall(rf"{label}\s+([\d.]+)", report)[0]) for label in ("Requests/sec:", "p99"))
    return Load(rate, p99 / 1000)


@contextmanager
def fastapi(rows: pd.DataFrame) -> Iterator[str]:
    """Two workers with one BLAS thread each, which is its quickest setting on two cores."""
    port = free_port()
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        rows.to_csv(file.name, index=False)
        command = [
            sys.executable,
            "-m",
            "uvicorn",
            "fastapi_peer:app",
            "--workers=2",
            f"--port={port}",
            "--log-level=error",
        ]
        settings = {"ROWS": file.name, "OPENBLAS_NUM_THREADS": "1"}
        process = subprocess.Popen(command, cwd=Path(__file__).parent, env={**os.environ, **settings})
        try:
            wait_until_up(f"http://127.0.0.1:{port}/openapi.json")
            time.sleep(3)  # for the second worker
            yield f"http://127.0.0.1:{port}/predict"
        finally:
            process.terminate()
            process.wait()
