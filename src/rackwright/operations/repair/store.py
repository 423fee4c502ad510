"""The service's state, in the replicated PostgreSQL."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.rows import dict_row
from psycopg.types.json import Jsonb
from pydantic import TypeAdapter

from rackwright.base.errors import RackwrightError
from rackwright.operations.repair.world import Record

_RECORD = TypeAdapter(Record)
_ACTIVE, _MIGRATING = 1, 2
"""Advisory locks."""
KEPT_RUNS, KEPT_RATES = 10, 26
"""For each node."""
_MIGRATIONS = (
    """
    CREATE TABLE nodes (name text PRIMARY KEY, record jsonb NOT NULL);
    CREATE TABLE events (id bigserial PRIMARY KEY, time float8 NOT NULL, node text NOT NULL, record jsonb NOT NULL);
    CREATE TABLE notes (key text PRIMARY KEY, value jsonb NOT NULL);
    CREATE TABLE holds (
        name text PRIMARY KEY, reason text NOT NULL, since timestamptz NOT NULL DEFAULT now(), until timestamptz
    );
    CREATE TABLE runs (
        id bigserial PRIMARY KEY, node text NOT NULL, time timestamptz NOT NULL DEFAULT now(),
        has_findings bool NOT NULL, page bytea NOT NULL, archive bytea NOT NULL
    );
    INSERT INTO notes VALUES ('began', to_jsonb(extract(epoch FROM now())));
    """,
)
# Both ends notice within half a minute that the other is gone. The server then frees the lock of the active service.
_KEEPALIVES = {"keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 3}
_OPTIONS = " ".join(f"-c tcp_{name}={value}" for name, value in (_KEEPALIVES | {"user_timeout": 25000}).items())


class Store:
    """It never connects again: a write goes through only for as long as its connection has the lock."""

    def __init__(self, url: str) -> None:
        self._mutex = threading.RLock()
        settings: dict[str, Any] = {"connect_timeout": 5, "tcp_user_timeout": 25000, "options": _OPTIONS, **_KEEPALIVES}
        self._connection = psycopg.connect(
            url, target_session_attrs="read-write", autocommit=True, row_factory=dict_row, **settings
        )
        self._migrate()

    def close(self) -> None:
        self._connection.close()

    def _rows(self, query: str, *values: Any) -> list[dict[str, Any]]:
        with self._mutex:
            cursor = self._connection.execute(query.encode(), values or None)
            return cursor.fetchall() if cursor.description else []

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._mutex, self._connection.transaction():
            yield

    def _migrate(self) -> None:
        with self._transaction():
            self._rows("SELECT pg_advisory_xact_lock(%s)", _MIGRATING)
            self._rows("CREATE TABLE IF NOT EXISTS migrations (number int PRIMARY KEY)")
            if (done := len(self._rows("SELECT number FROM migrations"))) > len(_MIGRATIONS):
                raise RackwrightError("a later release of Rackwright has changed the database. Run site.yml here.")
            for number, statements in enumerate(_MIGRATIONS[done:], done + 1):
                self._rows(statements)
                self._rows("INSERT INTO migrations VALUES (%s)", number)

    def try_to_lead(self) -> bool:
        return bool(self._rows("SELECT pg_try_advisory_lock(%s) AS won", _ACTIVE)[0]["won"])

    def records(self) -> dict[str, Record]:
        return {row["name"]: _RECORD.validate_python(row["record"]) for row in self._rows("SELECT * FROM nodes")}

    def save(self, records: Mapping[str, Record], events: Sequence[tuple[str, Record]], now: float) -> None:
        def stored(record: Record) -> Jsonb:
            return Jsonb(_RECORD.dump_python(record, mode="json"))

        with self._transaction():
            for name, record in records.items():
                upsert = "INSERT INTO nodes VALUES (%s, %s) ON CONFLICT (name) DO UPDATE SET record = excluded.record"
                self._rows(upsert, name, stored(record))
            for name, record in events:
                self._rows("INSERT INTO events (time, node, record) VALUES (%s, %s, %s)", now, name, stored(record))

    def events(self) -> list[tuple[float, str, Record]]:
        rows = self._rows("SELECT * FROM events ORDER BY id")
        return [(row["time"], row["node"], _RECORD.validate_python(row["record"])) for row in rows]

    def note(self, key: str, value: Any) -> None:
        upsert = "INSERT INTO notes VALUES (%s, %s) ON CONFLICT (key) DO UPDATE SET value = excluded.value"
        self._rows(upsert, key, Jsonb(value))

    def noted(self, key: str, default: Any = None) -> Any:
        return next((row["value"] for row in self._rows("SELECT value FROM notes WHERE key = %s", key)), default)

    def loaded(self) -> list[str]:
        """Return the nodes on which a validation or a test may have loads."""
        return list(self.noted("loaded", ()))

    def holds(self) -> list[dict[str, Any]]:
        columns = "name, reason, extract(epoch FROM since)::float8 AS since"
        return self._rows(f"SELECT {columns} FROM holds WHERE until IS NULL OR until > now() ORDER BY since")

    def hold(self) -> str:
        return "; ".join(row["reason"] for row in self.holds())

    def add_hold(self, name: str, reason: str, seconds: float | None) -> None:
        """One with no ``seconds`` lasts until it is removed."""
        self._rows(
            "INSERT INTO holds (name, reason, until) VALUES (%s, %s, now() + make_interval(secs => %s)) "
            "ON CONFLICT (name) DO UPDATE SET reason = excluded.reason, until = excluded.until",
            *(name, reason, seconds),
        )

    def remove_hold(self, name: str) -> None:
        self._rows("DELETE FROM holds WHERE name = %s OR until < now()", name)

    def add_run(self, node: str, has_findings: bool, page: bytes, archive: bytes) -> None:
        with self._transaction():
            insert = "INSERT INTO runs (node, has_findings, page, archive) VALUES (%s, %s, %s, %s)"
            self._rows(insert, node, has_findings, page, archive)
            kept = "SELECT id FROM runs WHERE node = %s ORDER BY id DESC LIMIT %s"
            self._rows(f"DELETE FROM runs WHERE node = %s AND id NOT IN ({kept})", node, node, KEPT_RUNS)

    def runs(self, node: str, since: float) -> list[dict[str, Any]]:
        """Return those from a time on, the oldest first."""
        columns = "extract(epoch FROM time)::float8 AS time, has_findings, page, archive"
        query = f"SELECT {columns} FROM runs WHERE node = %s AND time >= to_timestamp(%s) ORDER BY id"
        return self._rows(query, node, since)
