"""What every route starts from: who calls, which volume they may see, and paging."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

import sqlalchemy as sa
from fastapi import Depends, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from rwmeta import limits
from rwmeta.api import Page
from rwmeta.errors import NotFound
from rwmeta.fields import Name, Number
from rwmeta.service.database import Database
from rwmeta.service.stores import Store
from rwmeta.service.tables import versions, volumes

T = TypeVar("T")
Row = Any  # A sqlalchemy.Row, whose columns have no static types.
Owner = Literal["-"] | Name  # "-" is the caller's team.
Which = Number | Literal["latest"]
Limit = Annotated[int, Query(ge=1, le=limits.PAGE)]
AfterNumber = Annotated[int, Query(ge=0, lt=2**31)]
AfterText = Annotated[str, Query(pattern=r"^[^\x00]*$")]

# A version's columns under the names of api.Version.
VERSIONS = sa.select(versions, versions.c.number.label("version"), volumes.c.team, volumes.c.name).join(volumes)


@dataclass(frozen=True)
class Caller:
    database: Database
    store: Store
    team: str
    name: str

    @property
    def may_read(self) -> sa.ColumnElement[bool]:
        return (volumes.c.team == self.team) | volumes.c.shared

    def volume(self, db: sa.Connection, owner: str, name: str, to_change: bool = False) -> Row:
        """Another team's private volume gets the same answer as one that does not exist."""
        team = self.team if owner == "-" else owner
        query = volumes.select().where(volumes.c.latest.is_not(None), self.may_read).filter_by(team=team, name=name)
        row = db.execute(query.with_for_update(key_share=True) if to_change else query).first()
        if row is None:
            raise NotFound(f"there is no volume {team}/{name} that team {self.team} can read")
        if to_change and team != self.team:
            raise NotFound(f"team {self.team} can read {team}/{name}, but only team {team} can change it")
        return row

    def version(self, db: sa.Connection, owner: str, name: str, which: int | str) -> Row:
        """A sealed version."""
        volume = self.volume(db, owner, name)
        number = volume.latest if which == "latest" else which
        sealed = VERSIONS.where(versions.c.digest.is_not(None), versions.c.volume_id == volume.id)
        row = db.execute(sealed.where(versions.c.number == number)).first()
        if row is None:
            raise NotFound(f"{volume.team}/{name} has no version {number}; its latest is {volume.latest}")
        return row


def owner_and_name(volume: str) -> tuple[str, str]:
    owner, _, name = volume.rpartition("/")
    return owner or "-", name


def _caller(
    request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
) -> Caller:
    state = request.app.state
    state.backend.catch_up()
    identity = state.identify(bearer.credentials if bearer else "")
    outside = state.backend.outside if "x-forwarded-proto" in request.headers else None
    return Caller(state.backend.database, outside or state.backend.store, identity.team, identity.name)


Call = Annotated[Caller, Depends(_caller)]


def page(items: Sequence[T], limit: int, cursor: Callable[[T], object]) -> Page[T]:
    return Page(items=list(items), next=str(cursor(items[-1])) if len(items) == limit else None)
