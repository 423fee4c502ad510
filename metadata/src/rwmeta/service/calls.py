"""What every route starts from: who calls, which volume they may see, and paging."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

import sqlalchemy as sa
from pydantic import Field

from rwmeta import limits
from rwmeta.api import Page
from rwmeta.errors import NotFound
from rwmeta.fields import Name, Number
from rwmeta.service.database import Database
from rwmeta.service.stores import Store
from rwmeta.service.tables import erasures, own_latest, versions, volumes

VOLUME = "/volumes/{owner}/{name}"
VERSION = VOLUME + "/versions/{which}"
T = TypeVar("T")
Row = Any  # A sqlalchemy.Row, whose columns have no static types.
Owner = Literal["-"] | Name  # "-" is the caller's team.
Which = Number | Literal["latest", "team", "production"]  # "latest" is the caller's own experiment, if there is one.
Limit = Annotated[int, Field(ge=1, le=limits.PAGE)]
AfterNumber = Annotated[int, Field(ge=0, lt=2**31)]
AfterText = Annotated[str, Field(pattern=r"^[^\x00]*$")]

# A version's columns under the names of api.Version.
VERSIONS = sa.select(versions, versions.c.number.label("version"), volumes.c.team, volumes.c.name).join(volumes)
SEALED = versions.c.digest.is_not(None)
ERASED = (versions.c.files == 0) & (versions.c.erased_files > 0)
_ANY = versions.alias("any_version")
HAS_VERSIONS = sa.exists().where(_ANY.c.volume_id == volumes.c.id, _ANY.c.digest.is_not(None))


@dataclass(frozen=True)
class Caller:
    database: Database
    store: Store
    team: str
    name: str
    owns_all: bool

    @property
    def volumes(self) -> sa.Select[Any]:
        """The volumes that the caller may read, each with the number of the caller's latest version as `own`."""
        mine = (own_latest.c.volume_id == volumes.c.id) & (own_latest.c.by == self.name) & (volumes.c.team == self.team)
        own = sa.func.coalesce(sa.select(own_latest.c.number).where(mine).scalar_subquery(), volumes.c.latest)
        return sa.select(volumes, own.label("own")).where(HAS_VERSIONS, self.may_read)

    @property
    def may_read(self) -> sa.ColumnElement[bool]:
        return (volumes.c.team == self.team) | volumes.c.shared

    def volume(self, db: sa.Connection, owner: str, name: str, to_change: bool = False) -> Row:
        """Another team's private volume gets the same answer as one that does not exist."""
        team = self.team if owner == "-" else owner
        query = self.volumes.where(volumes.c.team == team, volumes.c.name == name)
        row = db.execute(query.with_for_update(of=volumes, key_share=True) if to_change else query).first()
        if row is None:
            raise NotFound(f"there is no volume {team}/{name} that team {self.team} can read")
        if to_change and team != self.team:
            raise NotFound(f"team {self.team} can read {team}/{name}, but only team {team} can change it")
        return row

    def version(self, db: sa.Connection, owner: str, name: str, which: int | str) -> Row:
        """A sealed version."""
        volume = self.volume(db, owner, name)
        named: dict[int | str, int | None] = {
            "latest": volume.own,
            "team": volume.latest,
            "production": volume.production,
        }
        number = named.get(which, which)
        if number is None and which == "production":
            raise NotFound(f"{volume.team}/{name} has no version in production")
        if number is None:
            raise NotFound(
                f"{volume.team}/{name} has no latest version: its versions are erased, or come from trials or "
                "from uncommitted code. Name one by its number"
            )
        row = db.execute(VERSIONS.where(SEALED, versions.c.volume_id == volume.id, versions.c.number == number)).first()
        if row is None:
            raise NotFound(f"{volume.team}/{name} has no version {number}; its latest is {volume.own or 'none'}")
        return row

    def readable(self, db: sa.Connection, owner: str, name: str, which: int | str) -> Row:
        """A sealed version that was not erased whole."""
        row = self.version(db, owner, name, which)
        if row.erased_files and not row.files:
            raise NotFound(f"version {row.number} of {row.team}/{name} was erased: see `rwmeta volumes erasures`")
        return row


def owner_and_name(volume: str) -> tuple[str, str]:
    owner, _, name = volume.rpartition("/")
    return owner or "-", name


_LAST_ERASURE = sa.select(erasures.c.uid).order_by(erasures.c.time.desc()).limit(1)


def last_erasure(database: Database) -> str | None:
    with database.reading() as db:
        uid = db.scalar(_LAST_ERASURE)
    return str(uid) if uid else None


def page(items: Sequence[T], limit: int, cursor: Callable[[T], object]) -> Page[T]:
    return Page(items=list(items), next=str(cursor(items[-1])) if len(items) == limit else None)


def history(call: Caller, table: sa.Table, item: Callable[..., T], after: int, limit: int) -> Page[T]:
    """A page of the team's rows of an append-only table, oldest first."""
    query = table.select().filter_by(team=call.team).order_by(table.c.time).offset(after).limit(limit)
    with call.database.reading() as db:
        found = [item(**row) for row in db.execute(query).mappings()]
    return page(found, limit, lambda _: after + limit)
