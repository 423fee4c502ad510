"""Who the site's users are. The state keeps those that the last converge saw, to notice who has left."""

import json
import re
from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

from rackwright.base.errors import UsageError
from rackwright.plan import Plan
from rackwright.plan.users import Person, described
from rackwright.site.fields import ACCOUNT, LOWEST_ID
from rackwright.site.problems import suggest
from rackwright.state.store import StateError, open_store

FILE = "people.json"
Record = dict[str, Any]


def _parsed(plan: Plan, content: bytes | None) -> tuple[dict[str, Person], dict[str, int]]:
    """The users in teams, and the generation of all who ever were."""
    try:
        stored = json.loads(content or b'{"format": 1, "people": [], "generations": {}}')
        if stored["format"] != 1:
            raise ValueError("it is from a later release")
        users = [Person(**entry | {"teams": tuple(entry["teams"])}) for entry in stored["people"]]
        return {person.name: person for person in users}, dict(stored["generations"])
    except (ValueError, KeyError, TypeError) as error:
        raise StateError(f"cannot read {FILE} at {plan.cluster.state_url}: {error}") from None


def _text(users: Iterable[Person], generations: dict[str, int]) -> bytes:
    return json.dumps({"format": 1, "people": list(map(asdict, users)), "generations": generations}, indent=1).encode()


def _has_lost(before: Person, now: Person | None) -> bool:
    return now is None or now.uid != before.uid or not set(before.teams) <= set(now.teams)


def _advanced(
    plan: Plan, content: bytes | None, found: list[Person] | None
) -> tuple[dict[str, Person], dict[str, Person], dict[str, int]]:
    """The users in teams before and now, and the generations now. With no ``found``, the directory is as it was."""
    before, generations = _parsed(plan, content)
    if not plan.cluster.access.directory:
        found = described(plan)
    elif found is None:
        found = [replace(p, teams=tuple(t for t in p.teams if t in plan.cluster.teams)) for p in before.values()]
    now = {person.name: person for person in found if person.teams}
    for name, person in before.items():
        if _has_lost(person, now.get(name)):
            generations[name] = generations.get(name, 0) + 1
    return before, {name: replace(now[name], generation=generations.get(name, 0)) for name in sorted(now)}, generations


def everyone(plan: Plan) -> list[Person]:
    """Those in a team, and the description's other users."""
    _, now, _ = _advanced(plan, open_store(plan.cluster.state_url).read(FILE), None)
    return sorted(({person.name: person for person in described(plan)} | now).values(), key=lambda person: person.uid)


def member(plan: Plan, name: str) -> Person:
    users = {person.name: person for person in everyone(plan) if person.teams}
    if name not in users:
        raise UsageError(f"{name!r} is in no team. {suggest(name, users, 'Add them to one, and run site.yml.')}")
    return users[name]


def record(plan: Plan, found: list[Person] | None, write: bool) -> tuple[list[Person], list[Person]]:
    """Return the users in teams, as they were and as they are."""
    store = open_store(plan.cluster.state_url)
    before, now, _ = _advanced(plan, store.read(FILE), found)

    def change(content: bytes | None) -> bytes:
        _, users, generations = _advanced(plan, content, found)
        return _text(users.values(), generations)

    if write and before != now:
        store.update(FILE, change)
    return list(before.values()), list(now.values())


def revoke(plan: Plan, name: str) -> None:
    def change(content: bytes | None) -> bytes:
        before, generations = _parsed(plan, content)
        return _text(before.values(), generations | {name: generations.get(name, 0) + 1})

    open_store(plan.cluster.state_url).update(FILE, change)


def from_directory(plan: Plan, members: Iterable[Record]) -> tuple[list[Person], list[str]]:
    """The users, and why others are left out. One odd entry must not hold up the removal of somebody else."""
    cluster, users, reasons = plan.cluster, [], []
    names = {*cluster.users, *cluster.teams}
    ids = {user.uid: name for name, user in cluster.users.items()} | {t.gid: n for n, t in cluster.teams.items()}
    for entry in sorted(members, key=lambda entry: entry["name"]):
        name, uid = entry["name"], entry["uid"]
        if not re.fullmatch(ACCOUNT, name):
            reasons.append(f"{name!r} of the directory is left out: that is no lower-case login name")
        elif name in names:
            reasons.append(f"{name} of the directory is left out: the description has a user or a team of that name")
        elif not LOWEST_ID <= uid < 2**31 or uid in ids:
            whose = f"is that of {ids[uid]}" if uid in ids else "is not one for users"
            reasons.append(f"{name} of the directory is left out: the id {uid} {whose}")
        else:
            ids[uid] = name
            gid = entry["gid"] if entry["gid"] >= LOWEST_ID else uid
            users.append(Person(name, uid, gid, tuple(sorted(entry["teams"]))))
    return users, reasons
