"""rwmeta serve and rwmeta admin. They open the database themselves, so a token cannot do what they do."""

import gc
import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rwmeta.api import RightChange
from rwmeta.cli.common import Group, Run, option
from rwmeta.cli.rights import RIGHT
from rwmeta.errors import needs_extra
from rwmeta.fields import check_name

if TYPE_CHECKING:
    from rwmeta.service.backend import Backend

top = Group()
group = Group("admin", "Manage tokens and rights, and collect garbage, with the service's own settings.")
HOLDER = (
    option("--team", "the team", type=check_name, required=True),
    option("--name", "who or what holds it, as the audit will say", type=check_name, required=True),
)


def _backend() -> "Backend":
    with needs_extra("server", "this command"):
        from rwmeta.service.backend import configured_backend
    return configured_backend()


@top.command(
    "serve",
    option("--host", "default: 127.0.0.1", default="127.0.0.1"),
    option("--port", "default: 8750", type=int, default=8750),
    option("--tls-certificate", "a PEM file"),
    option("--tls-key", "a PEM file"),
)
def serve(run: Run) -> None:
    """Run the service on RWMETA_DATABASE_URL and RWMETA_STORE."""
    backend = _backend()
    import uvicorn

    from rwmeta.service import tokens
    from rwmeta.service.app import create_app

    file = os.environ.get("RWMETA_TOKENS_FILE")
    identify = partial(tokens.identify, backend.database, also=tokens.declared(Path(file)) if file else None)
    tls = {"ssl_certfile": run.tls_certificate, "ssl_keyfile": run.tls_key}
    app = create_app(backend, identify)
    gc.freeze()  # Or every few large answers would wait while Python looks through all that was imported.
    uvicorn.run(app, host=run.host, port=run.port, log_level="warning", ws="none", **tls)


@group.command("add-token", *HOLDER)
def add_token(run: Run) -> None:
    """Print a new token. It cannot be shown again."""
    database = _backend().database
    from rwmeta.service import tokens

    token = tokens.add(database, run.team, run.name)
    run.show({"token": token}, token)


@group.command("revoke-token", *HOLDER)
def revoke_token(run: Run) -> None:
    """End a token."""
    backend = _backend()
    from rwmeta.service import tokens

    tokens.revoke(backend.database, backend.store, run.team, run.name)
    run.show({"team": run.team, "name": run.name}, "Revoked.")


@group.command("grant", *HOLDER, RIGHT)
def grant(run: Run) -> None:
    """Give a team's member a right. One who holds `grant` can then do so for the others."""
    backend = _backend()
    from rwmeta.service import rights

    for right in run.right:
        wanted = RightChange(name=run.name, right=right, granted=True)
        rights.change(backend.database, backend.store, run.team, "(administrator)", wanted)
    run.show({"team": run.team, "name": run.name, "rights": run.right}, "Granted.")


@group.command("tokens")
def list_tokens(run: Run) -> None:
    """List who holds a token."""
    database = _backend().database
    from rwmeta.service import tokens

    run.show_each(tokens.holders(database), lambda holder: f"{holder.team} {holder.name}", "No tokens.")


@group.command("collect")
def collect_garbage(run: Run) -> None:
    """Remove versions past their retention, abandoned uploads, and the blobs that nothing needs."""
    backend = _backend()
    from rwmeta.service.collect import collect

    taken = collect(backend)
    lines = [f"Removed {taken.versions:,} versions and {taken.blobs:,} blobs ({taken.size_bytes:,} bytes)."]
    if taken.blobs_kept_for_backups:
        lines.append(f"Kept {taken.blobs_kept_for_backups:,} unused blobs that a backup may list.")
    run.show(taken, *lines)
