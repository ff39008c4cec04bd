"""What a peer must add to be like for like: a committed write, to the kind of store that the service uses."""

import os
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import numpy as np
import pandas as pd
import psycopg
import shapely


def numbers(table: object) -> bytes:
    """The plain doubles of a frame or an array, which is the least that could be stored."""
    if isinstance(table, pd.DataFrame):
        shapes = shapely.get_coordinates(table.geometry.values).tobytes() if "geometry" in table else b""
        return bytes(shapes + table.select_dtypes("number").to_numpy(float).tobytes("A"))
    return np.asarray(table).tobytes("A")


@contextmanager
def store() -> Iterator[Callable[[bytes], object]]:
    if url := os.environ.get("DATABASE_URL"):
        with psycopg.connect(url, autocommit=True) as postgres:
            postgres.execute(
                "CREATE TABLE peer_blobs (data bytea); ALTER TABLE peer_blobs ALTER data SET STORAGE EXTERNAL"
            )
            try:
                yield lambda data: postgres.execute("INSERT INTO peer_blobs VALUES (%b)", [data])
            finally:
                postgres.execute("DROP TABLE peer_blobs")
        return
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(sqlite3.connect(f"{folder}/peer.db", isolation_level=None)) as sqlite,
    ):
        sqlite.executescript("PRAGMA journal_mode = WAL; CREATE TABLE peer_blobs (data BLOB)")
        yield lambda data: sqlite.execute("INSERT INTO peer_blobs VALUES (?)", [data])
