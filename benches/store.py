"""The service's database, seen from outside: how much it holds, and how long a peer would take to store as much."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from typing import Any

import psycopg

CHUNK = memoryview(os.urandom(4 << 20))


class Store:
    def __init__(self, connection: Any, placeholder: str) -> None:
        self.connection = connection
        self.placeholder = placeholder

    def size(self) -> int:
        return int(self.connection.execute("SELECT coalesce(sum(length(data)), 0) FROM chunks").fetchone()[0])

    def write(self, size: int) -> None:
        """In one transaction, and in chunks, which is quicker than in one piece."""
        self.connection.execute("BEGIN")
        for start in range(0, size, len(CHUNK)):
            self.connection.execute(f"INSERT INTO peer_chunks VALUES ({self.placeholder})", [CHUNK[: size - start]])
        self.connection.execute("COMMIT")


CURRENT: ContextVar[Store] = ContextVar("store")


@contextmanager
def opened(folder: str) -> Iterator[None]:
    """`folder` is the service's, and counts only without a DATABASE_URL."""
    url = os.environ.get("DATABASE_URL")
    connection: Any = (
        psycopg.connect(url, autocommit=True)
        if url
        else sqlite3.connect(f"{folder}/kriged.sqlite", isolation_level=None)
    )
    with closing(connection):
        connection.execute("CREATE TABLE IF NOT EXISTS peer_chunks (data BYTEA)")
        if url:
            connection.execute("ALTER TABLE peer_chunks ALTER data SET STORAGE EXTERNAL")
        CURRENT.set(Store(connection, "%b" if url else "?"))
        try:
            yield
        finally:
            connection.execute("DROP TABLE peer_chunks")
