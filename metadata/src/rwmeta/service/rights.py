"""Who may change thresholds, promote to production and grant rights. The last entry for a right holds."""

from datetime import UTC, datetime
from uuid import uuid4

import sqlalchemy as sa

from rwmeta import api, limits
from rwmeta.errors import Forbidden
from rwmeta.fields import Right
from rwmeta.service import records
from rwmeta.service.calls import AfterNumber, Caller, Limit, history
from rwmeta.service.database import Database
from rwmeta.service.routes import Router
from rwmeta.service.stores import Store
from rwmeta.service.tables import rights

router = Router("promotion")


class _Entry(records.Record, api.RightChange):
    pass


def _apply(db: sa.Connection, entry: _Entry) -> None:
    db.execute(rights.insert().values(**dict(entry)))


def change(database: Database, store: Store, team: str, by: str, wanted: api.RightChange) -> None:
    with database.writing(alone=True) as db:
        entry = _Entry(uid=uuid4(), team=team, time=datetime.now(UTC), by=by, **dict(wanted))
        records.write(store, rights, entry)
        _apply(db, entry)


def replay(database: Database, store: Store) -> None:
    records.replay(database, store, rights, _Entry, _apply)


def lacks(db: sa.Connection, call: Caller, right: Right) -> str | None:
    """Return the refusal for a caller who does not hold the right."""
    entries = sa.select(rights.c.granted).filter_by(team=call.team, name=call.name, right=right)
    if call.owns_all or db.scalar(entries.order_by(rights.c.time.desc()).limit(1)):
        return None
    return (
        f"{call.name} lacks the right '{right}'. A member who holds 'grant' can run `rwmeta rights grant --name "
        f"{call.name} --right {right}`, and an administrator `rwmeta admin grant`"
    )


@router.post("/rights")
def change_right(call: Caller, wanted: api.RightChange) -> None:
    with call.database.reading() as db:
        if refusal := lacks(db, call, "grant"):
            raise Forbidden(refusal)
    change(call.database, call.store, call.team, call.name, wanted)


@router.get("/rights")
def list_rights(call: Caller, after: AfterNumber = 0, limit: Limit = limits.PAGE) -> api.Page[api.RightEntry]:
    """Every grant and revocation, oldest first."""
    return history(call, rights, api.RightEntry, after, limit)
