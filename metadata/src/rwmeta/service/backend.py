"""The database and the store, as the environment names them."""

import os
import threading
from dataclasses import dataclass, field
from pathlib import Path

import sqlalchemy as sa

from rwmeta import places
from rwmeta.errors import Invalid, RwmetaError
from rwmeta.service import erasing, rights, tokens
from rwmeta.service.database import Database
from rwmeta.service.stores import Store, open_store


@dataclass
class Backend:
    database: Database
    store: Store
    outside: Store | None = None
    """The same store, with the addresses for callers who come through a proxy."""
    _checked: str | None = None
    _checking: threading.Lock = field(default_factory=threading.Lock)

    def catch_up(self) -> None:
        """Migrate a database that is new to this process, and apply the store's records to it.

        Every request starts here, so a restore needs no restart.
        """
        identity = self.database.identity()
        if identity is not None and identity == self._checked:
            return
        with self._checking:
            self.database.migrate()
            tokens.revoke_again(self.database, self.store)
            rights.replay(self.database, self.store)
            erasing.replay(self.database, self.store)
            self._checked = identity


def open_backend(database_url: str | sa.URL, store: str, outside_url: str | None = None) -> Backend:
    database = Database(database_url)
    backend = Backend(database, open_store(store), open_store(store, outside_url) if outside_url else None)
    try:
        backend.catch_up()
    except sa.exc.DBAPIError as error:
        raise RwmetaError(f"cannot open the database {database.engine.url}: {error.orig}") from error
    return backend


def laptop_backend(home: Path) -> Backend:
    home.mkdir(parents=True, exist_ok=True, mode=0o700)
    return open_backend(sa.URL.create("sqlite", database=str(home / "metadata.db")), str(home / "store"))


def configured_backend() -> Backend:
    database_url, store = os.environ.get("RWMETA_DATABASE_URL"), os.environ.get("RWMETA_STORE")
    if database_url and store:
        return open_backend(database_url, store, os.environ.get("RWMETA_OUTSIDE_S3_URL"))
    if database_url or store:
        raise Invalid("set both RWMETA_DATABASE_URL and RWMETA_STORE, or neither")
    return laptop_backend(places.home())
