"""Per-team tokens. Only their digests are stored. A revocation is recorded in the store too, to outlive a restore."""

import hashlib
import secrets
from collections.abc import Mapping
from pathlib import Path

import sqlalchemy as sa
from pydantic import TypeAdapter, ValidationError

from rwmeta.api import Identity
from rwmeta.errors import Conflict, Denied, Invalid, NotFound
from rwmeta.fields import explain
from rwmeta.service.database import Database
from rwmeta.service.stores import Store
from rwmeta.service.tables import tokens

_REVOKED = "revoked-tokens"


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def add(database: Database, team: str, name: str) -> str:
    token = f"rwm_{secrets.token_urlsafe(32)}"
    try:
        with database.writing() as db:
            db.execute(tokens.insert().values(sha256=_digest(token), team=team, name=name))
    except sa.exc.IntegrityError:
        raise Conflict(f"team {team} has a token named {name} already") from None
    return token


def revoke(database: Database, store: Store, team: str, name: str) -> None:
    with database.writing() as db:
        digest = db.scalar(tokens.delete().filter_by(team=team, name=name).returning(tokens.c.sha256))
        if digest is None:
            raise NotFound(f"team {team} has no token named {name}")
        store.write_record(_REVOKED, digest, Identity(team=team, name=name).model_dump_json().encode())


def revoke_again(database: Database, store: Store) -> None:
    """Remove the revoked tokens that a restore has brought back."""
    with database.reading() as db:
        known = set(db.scalars(sa.select(tokens.c.sha256)))
    if returned := known.intersection(store.records(_REVOKED)):
        with database.writing() as db:
            db.execute(tokens.delete().where(tokens.c.sha256.in_(returned)))


def holders(database: Database) -> list[Identity]:
    with database.reading() as db:
        return [Identity(team=row.team, name=row.name) for row in db.execute(tokens.select().order_by("team", "name"))]


def declared(file: Path) -> dict[str, Identity]:
    """Tokens that something else hands out: the holder of each, by its SHA-256."""
    try:
        return TypeAdapter(dict[str, Identity]).validate_json(file.read_bytes())
    except ValidationError as error:
        raise Invalid(f"{file}: {explain(error.errors()[0])}") from None


def identify(database: Database, token: str, also: Mapping[str, Identity] | None = None) -> Identity:
    if also and (holder := also.get(_digest(token))):
        return holder
    with database.reading() as db:
        row = db.execute(tokens.select().filter_by(sha256=_digest(token))).first()
    if row is None:
        raise Denied("the token is missing, unknown or revoked: set RWMETA_TOKEN, or log in with a new file")
    return Identity(team=row.team, name=row.name)
