"""Facts that are written to the store before the database, so that a restored database can be given them again."""

from collections.abc import Callable
from datetime import datetime
from typing import TypeVar
from uuid import UUID

import sqlalchemy as sa
from pydantic import BaseModel

from rwmeta.service.database import Database
from rwmeta.service.stores import Store


class Record(BaseModel):
    uid: UUID
    team: str
    time: datetime
    by: str


R = TypeVar("R", bound=Record)


def write(store: Store, table: sa.Table, record: Record) -> None:
    store.write_record(table.name, str(record.uid), record.model_dump_json().encode())


def is_applied(db: sa.Connection, table: sa.Table, uid: UUID) -> bool:
    return db.scalar(sa.select(table.c.uid).filter_by(uid=uid)) is not None


def replay(
    database: Database, store: Store, table: sa.Table, kind: type[R], apply: Callable[[sa.Connection, R], object]
) -> None:
    """Apply the records that ``table`` has no row for, oldest first."""
    names = set(store.records(table.name))
    with database.reading() as db:
        names -= set(map(str, db.scalars(sa.select(table.c.uid))))
    found = [kind.model_validate_json(store.read_record(table.name, name)) for name in names]
    for record in sorted(found, key=lambda record: record.time):
        with database.writing(alone=True) as db:
            if not is_applied(db, table, record.uid):
                apply(db, record)
