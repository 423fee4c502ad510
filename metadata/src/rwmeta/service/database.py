"""Transactions that behave alike on PostgreSQL and SQLite."""

import json
import threading
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from rwmeta.errors import Invalid, needs_extra

REVISION = "0007"
_LOCK = 0x72776D65  # The one advisory lock: writers share it, and the collector and migrations take it alone.


class Database:
    def __init__(self, url: str | sa.URL) -> None:
        try:
            parsed = sa.make_url(url)
        except (sa.exc.ArgumentError, ValueError):
            raise Invalid("the database URL is not like postgresql://USER@HOST/NAME or sqlite:///FILE") from None
        self._sqlite = parsed.get_backend_name() == "sqlite"
        # SQLite's own lock is polled, with pauses that are longer than most transactions.
        self._turn = threading.Lock() if self._sqlite else nullcontext()
        self._open = threading.local()  # The connection of this thread's `together`.
        if self._sqlite:
            self.engine = sa.create_engine(parsed, max_overflow=-1, connect_args={"timeout": 600})
            sa.event.listen(self.engine, "connect", _prepare_sqlite)
        elif parsed.get_backend_name() == "postgresql":
            with needs_extra("server", "PostgreSQL"):
                driver = parsed.set(drivername="postgresql+psycopg")
                # A prepared plan made while a table was small would scan it when it is large.
                plans = {"prepare_threshold": None}
                self.engine = sa.create_engine(driver, pool_size=10, pool_pre_ping=True, connect_args=plans)
            sa.event.listen(self.engine, "connect", _prepare_postgresql)
        else:
            raise Invalid(f"the database must be PostgreSQL or SQLite, not {parsed.get_backend_name()}")

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with nullcontext(self._open.connection) if self.is_together else self.engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self, alone: bool = False) -> Iterator[sa.Connection]:
        """With ``alone``, no other writer runs beside this one. On SQLite that is always so."""
        if self.is_together:
            yield self._open.connection
            return
        lock = f"SELECT pg_advisory_xact_lock{'' if alone else '_shared'}({_LOCK})"
        with self._turn, self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self._sqlite else lock)
            yield connection

    @property
    def is_together(self) -> bool:
        return hasattr(self._open, "connection")

    @contextmanager
    def together(self) -> Iterator[None]:
        """Make one transaction of all that this thread reads and writes. No error within it may be caught."""
        with self.writing(alone=True) as self._open.connection:
            try:
                yield
            finally:
                del self._open.connection

    def migrate(self) -> None:
        """Bring the schema up to this release's, in one transaction."""
        with self.reading() as connection:
            known = sa.inspect(connection).has_table("alembic_version")
            found = known and connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
        if found == REVISION:
            return
        if found and found > REVISION:
            raise Invalid(f"the database has schema {found}, from a later release. This one knows up to {REVISION}")
        with self.writing(alone=True) as connection:
            upgrade(connection, REVISION)

    def identity(self) -> str | None:
        """Return a value that any restore changes, or None on SQLite, which has no such value.

        A restored dump has new tables, and a restored data folder has a server that was started anew.
        """
        if self._sqlite:
            return None
        query = (
            "SELECT concat_ws(' ', oid, to_regclass('tokens')::oid, pg_postmaster_start_time()) "
            "FROM pg_database WHERE datname = current_database()"
        )
        with self.reading() as connection:
            return str(connection.scalar(sa.text(query)))

    def setting(self, name: str) -> str | None:
        """Return what ALTER DATABASE has set. Only a new connection sees the present value."""
        if self._sqlite:
            return None
        pool = self.engine.pool.recreate()
        try:
            with closing(pool.connect()) as connection:
                cursor = connection.cursor()
                cursor.execute("SELECT current_setting(%s, true)", [name])
                return cursor.fetchall()[0][0] or None
        finally:
            pool.dispose()


def upgrade(connection: sa.Connection, revision: str) -> None:
    from alembic import command, config

    settings = config.Config()
    settings.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    settings.attributes["connection"] = connection
    command.upgrade(settings, revision)


def _prepare_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # Database.writing begins transactions itself.
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA journal_mode = TRUNCATE")  # As safe as the default, on NFS too, and makes no new files.


def _prepare_postgresql(connection: Any, _: object) -> None:
    """Starting a worker, compiling a query or reading through all versions takes longer than any lineage query."""
    connection.execute("SET max_parallel_workers_per_gather = 0; SET jit = off; SET random_page_cost = 1.1")
    connection.commit()


def matching(table: sa.Table, *columns: str) -> sa.ColumnElement[bool]:
    """Compare each column with the parameter `its_COLUMN`, for a statement that is built once.

    Building one takes several times as long as SQLite needs to run it, and each task of a workflow runs dozens.
    """
    return sa.and_(*(table.c[name] == sa.bindparam(f"its_{name}") for name in columns))


def its(**values: object) -> dict[str, object]:
    """The parameters of ``matching``."""
    return {f"its_{name}": value for name, value in values.items()}


def upsert(dialect: str, table: sa.Table) -> Any:
    """An INSERT that has ``on_conflict_do_update`` and ``on_conflict_do_nothing``."""
    return import_module(f"sqlalchemy.dialects.{dialect}").insert(table)


# `among` and `insert_rows` hand PostgreSQL a thousand values as one parameter: a thousand cost more than the query.


def among(
    connection: sa.Connection, column: sa.ColumnElement[Any], values: Collection[str] | Collection[int]
) -> sa.ColumnElement[bool]:
    """The values are digests or numbers, so none has a comma."""
    if connection.dialect.name == "sqlite":
        if len(values) <= 100:
            return column.in_(list(values))
        # As one parameter too, since SQLite takes only so many.
        listed = sa.func.json_each(json.dumps(list(values))).table_valued("value")
        return column.in_(sa.select(listed.c.value))
    texts = sa.func.string_to_array(",".join(map(str, values)), ",")
    if not isinstance(column.type, sa.Integer):
        return column == sa.any_(texts)
    # Behind a subquery, the planner does not weigh each number, and looks them up by the index.
    numbers = sa.select(texts.cast(sa.ARRAY(sa.Integer))).scalar_subquery()
    return column == sa.any_(numbers.cast(sa.ARRAY(sa.Integer)))


@cache
def _for_one(statement: Any, column: sa.ColumnElement[Any]) -> Any:
    return statement.where(column == sa.bindparam("its_one"))


def execute_among(
    connection: sa.Connection,
    statement: Any,
    column: sa.ColumnElement[Any],
    values: Collection[str] | Collection[int],
    **matched: object,
) -> Any:
    """Run a module's constant statement for the rows ``among`` some values. For one value, it is built once."""
    if len(values) == 1:
        return connection.execute(_for_one(statement, column), its(one=next(iter(values)), **matched))
    return connection.execute(statement.where(among(connection, column, values)), its(**matched))


@cache
def _inserting(dialect: str, table: sa.Table, replace: bool) -> Any:
    insert = upsert(dialect, table)
    if not replace:
        return insert.on_conflict_do_nothing()
    others = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
    return insert.on_conflict_do_update(index_elements=table.primary_key, set_=others)


def inserting(connection: sa.Connection, table: sa.Table, replace: bool) -> Any:
    """An INSERT of whole rows. One whose key is taken replaces the old row, or is dropped."""
    return _inserting(connection.dialect.name, table, replace)


def insert_rows(connection: sa.Connection, table: sa.Table, rows: list[dict[str, Any]], replace: bool) -> None:
    """Insert many rows in order, as ``inserting`` does."""
    insert = inserting(connection, table, replace)
    if rows and connection.dialect.name == "sqlite":
        connection.execute(insert, rows)
    elif rows:
        names, kind = table.c.keys(), sa.literal_column(f"NULL::{table.name}", sa.Text)
        given = sa.func.json_populate_recordset(kind, sa.cast(rows, sa.JSON)).table_valued(*names)
        connection.execute(insert.from_select(names, sa.select(given)))
