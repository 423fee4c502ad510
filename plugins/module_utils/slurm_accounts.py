"""The teams as Slurm's accounts: what its database has, and the commands that make it agree with the site.

For each type of GPU, the QOS TEAM_TYPE holds a team to its own GPUs, and preempts every team's TEAM_TYPE_borrow. Their
limits are MaxTRESPerAccount, since a GrpTRES would replace the account's, which bounds the two together.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from .slurm import call

ORGANIZATION = "rackwright"
Team = dict[str, Any]
"""Its name, its users, its `own` GPUs by type, and the `most` that it may use with borrowed ones, or None."""
Row = dict[str, str]


class Found(NamedTuple):
    qos: dict[str, Row]
    accounts: dict[str, Row]
    associations: dict[tuple[str, str], Row]
    """By account and user. That of the account itself has no user."""
    users: dict[str, Row]


def _show(entity: str, columns: str, *conditions: str) -> list[Row]:
    text = call("sacctmgr", "--noheader", "--parsable2", "show", entity, *conditions, f"format={columns}")
    return [dict(zip(columns.split(","), line.split("|"), strict=True)) for line in text.splitlines()]


def read(cluster: str) -> Found:
    associations = _show("associations", "account,user,qos,grptres,maxsubmitjobs", f"cluster={cluster}")
    return Found(
        {row["name"]: row for row in _show("qos", "name,priority,preempt,maxtresperaccount,flags")},
        {row["account"]: row for row in _show("accounts", "account,organization")},
        {(row["account"], row["user"]): row for row in associations},
        {row["user"]: row for row in _show("users", "user,defaultaccount")},
    )


def _gpus(row: Row, key: str, wanted: int | None) -> list[str]:
    """Return the setting that gives this limit, if the row has another."""
    found = dict(entry.split("=") for entry in row.get(key, "").split(",") if entry).get("gres/gpu")
    return (
        []
        if found == (None if wanted is None else str(wanted))
        else [f"{key}=gres/gpu={-1 if wanted is None else wanted}"]
    )


def _settings(row: Row, **wanted: str) -> list[str]:
    return [f"{key}={value}" for key, value in wanted.items() if {*row.get(key, "").split(",")} != {*value.split(",")}]


def _may_borrow(team: Team, kind: str) -> bool:
    return not team["most"] or team["most"][kind] > team["own"][kind]


def _denies(row: Row, wanted: bool) -> list[str]:
    """The flag refuses a job that is over the limit by itself. Slurm asks only the first of a job's QOS."""
    return [] if ("DenyOnLimit" in row.get("flags", "")) == wanted else [f"flags{'+' if wanted else '-'}=DenyOnLimit"]


def _qos(found: Found, teams: list[Team]) -> Iterator[list[str]]:
    owned = [(f"{team['name']}_{kind}", team, kind) for team in teams for kind in team["own"]]
    if new := [name for own, _, _ in owned for name in (own, f"{own}_borrow") if name not in found.qos]:
        yield ["add", "qos", ",".join(new)]
    for name, team, kind in owned:
        own, borrowed = (found.qos.get(each, {}) for each in (name, f"{name}_borrow"))
        lenders = ",".join(f"{other['name']}_{kind}_borrow" for other in teams)
        limit = _gpus(own, "maxtresperaccount", team["own"][kind]) + _denies(own, not _may_borrow(team, kind))
        if settings := _settings(own, priority="100", preempt=lenders) + limit:
            yield ["modify", "qos", f"name={name}", "set", *settings]
        most = team["most"][kind] if team["most"] else None
        if settings := _gpus(borrowed, "maxtresperaccount", most) + _denies(borrowed, True):
            yield ["modify", "qos", f"name={name}_borrow", "set", *settings]


def _account(found: Found, cluster: str, team: Team) -> Iterator[list[str]]:
    name, own, most = team["name"], team["own"], team["most"]
    if (name, "") not in found.associations:
        yield ["add", "account", name, f"cluster={cluster}", f"organization={ORGANIZATION}"]
    account = found.associations.get((name, ""), {})
    allowed = ["normal", *(f"{name}_{kind}" for kind in own)]
    allowed += [f"{name}_{kind}_borrow" for kind in own if _may_borrow(team, kind)]
    limit = _gpus(account, "grptres", sum(most.values()) if most else None)
    if settings := _settings(account, qos=",".join(allowed)) + limit:
        yield ["modify", "account", f"name={name}", f"cluster={cluster}", "set", *settings]


def departed(found: Found, teams: list[Team]) -> list[tuple[str, str]]:
    """Return the account and the name of each user who has left a team, and can still submit."""
    wanted = {(team["name"], user) for team in teams for user in team["users"]}
    ours = {name for name, row in found.accounts.items() if row["organization"] == ORGANIZATION}
    return [
        (account, user)
        for (account, user), row in found.associations.items()
        if account in ours and user and (account, user) not in wanted and row["maxsubmitjobs"] != "0"
    ]


def commands(found: Found, cluster: str, teams: list[Team]) -> Iterator[list[str]]:
    """Yield the arguments of sacctmgr. A user who has left keeps the association, and so the history."""

    def allow(account: str, user: str, jobs: int) -> list[str]:
        where = [f"name={user}", f"account={account}", f"cluster={cluster}"]
        return ["modify", "user", *where, "set", f"MaxSubmitJobs={jobs}"]

    yield from _qos(found, teams)
    accounts: dict[str, list[str]] = {}
    for team in teams:
        name = team["name"]
        yield from _account(found, cluster, team)
        if new := [user for user in team["users"] if (name, user) not in found.associations]:
            yield ["add", "user", ",".join(new), f"account={name}", f"cluster={cluster}"]
        for user in team["users"]:
            accounts.setdefault(user, []).append(name)
            if found.associations.get((name, user), {}).get("maxsubmitjobs") == "0":
                yield allow(name, user, -1)
    for user, own in accounts.items():
        if user in found.users and found.users[user]["defaultaccount"] not in own:
            yield ["modify", "user", f"name={user}", f"cluster={cluster}", "set", f"DefaultAccount={own[0]}"]
    yield from (allow(account, user, 0) for account, user in departed(found, teams))
