"""rwmeta rights."""

from typing import get_args

from rwmeta import api
from rwmeta.cli.common import Group, Run, option
from rwmeta.fields import Right, check_name

group = Group("rights", "Say who may change thresholds, promote to production and grant rights.")
RIGHT = option("--right", "can be repeated", choices=get_args(Right), action="append", required=True)
_MEMBER = option("--name", "the member, or the name of a token", type=check_name, required=True)


def _change(run: Run, granted: bool) -> None:
    for right in run.right:
        run.client.set_right(run.name, right, granted)
    run.show({"name": run.name, "rights": run.right}, "Granted." if granted else "Revoked.")


@group.command("grant", _MEMBER, RIGHT)
def grant(run: Run) -> None:
    """Give a member a right."""
    _change(run, granted=True)


@group.command("revoke", _MEMBER, RIGHT)
def revoke(run: Run) -> None:
    """Take a right from a member."""
    _change(run, granted=False)


@group.command("list")
def list_rights(run: Run) -> None:
    """List every grant and revocation, oldest first."""

    def line(entry: api.RightEntry) -> str:
        what = f"granted {entry.right} to" if entry.granted else f"revoked {entry.right} from"
        return f"{entry.time:%Y-%m-%d %H:%M} UTC {entry.by}: {what} {entry.name}"

    run.show_each(run.client.rights(), line, "No right was granted. An administrator grants the first.")
