"""Users, their places in Kubernetes, and the credentials that follow from the site's key."""

import hashlib
import hmac
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from rackwright.plan.core import Plan
from rackwright.plan.storage_variables import keeps_homes

Variables = dict[str, Any]


@dataclass(frozen=True)
class Person:
    name: str
    uid: int
    gid: int
    teams: tuple[str, ...]
    generation: int = 0
    """It rises when the person leaves a team or loses their file, so that no old credential ever works again."""

    @property
    def access_key(self) -> str:
        return f"{self.name}.{self.generation}"

    @property
    def account(self) -> str:
        """The service account that the kubeconfig's token is of."""
        return f"person-{digest(self.name)[:8]}-{self.generation}"

    def s3_secret(self, key: str) -> str:
        return _derived(key, "s3", self.name, self.uid, self.generation)


@dataclass(frozen=True)
class Tenant:
    """A namespace, in which all runs as one owner: a person in one of their teams, or the team itself."""

    team: str
    team_gid: int
    person: Person | None = None

    @property
    def owner(self) -> str:
        return self.person.name if self.person else self.team

    @property
    def uid(self) -> int:
        """A team's gid is no person's uid."""
        return self.person.uid if self.person else self.team_gid

    @property
    def namespace(self) -> str:
        """By uid, since a login name can hold what a namespace's cannot."""
        return f"user-{self.uid}-{self.team}" if self.person else f"team-{self.team}"

    def token(self, key: str) -> str:
        """For MLflow, the metadata service, the registry and inference."""
        return "rwm_" + _derived(key, "token", self.namespace, self.owner, self.person.generation if self.person else 0)


def _derived(key: str, *parts: object) -> str:
    return hmac.new(key.encode(), " ".join(map(str, parts)).encode(), "sha256").hexdigest()[:40]


def digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def described(plan: Plan) -> list[Person]:
    return [Person(name, u.uid, u.uid, tuple(sorted(set(u.teams)))) for name, u in plan.cluster.users.items()]


def tenants(plan: Plan, users: Iterable[Person]) -> list[Tenant]:
    teams = plan.cluster.teams
    personal = [Tenant(team, teams[team].gid, person) for person in users for team in person.teams]
    return [*(Tenant(name, team.gid) for name, team in teams.items()), *personal]


def groups(plan: Plan, tenant: Tenant) -> list[int]:
    """Those that its pods may have."""
    own = [tenant.person.gid, *(plan.cluster.teams[team].gid for team in tenant.person.teams)] if tenant.person else []
    return list(dict.fromkeys([tenant.team_gid, *own]))


def homes(plan: Plan, users: Iterable[Person]) -> list[Variables]:
    """On a file system that others run, a home that is there stays as it is."""
    folder, private = plan.cluster.homes_folder(), {"mode": "0700", "enforce": keeps_homes(plan)}
    return [{"path": f"{folder}/{person.name}", "uid": person.uid, "gid": person.gid, **private} for person in users]


def with_s3_keys(plan: Plan, users: Iterable[Person]) -> list[Person]:
    """An external service hands out its own."""
    return [person for person in users if person.teams and plan.deploys and plan.mode("minio") == "managed"]


def s3_users(plan: Plan, users: Iterable[Person]) -> list[Variables]:
    """Each has the rights of all their teams."""
    of_team = {user.access_key: user for user in plan.s3.users} if plan.s3 else {}
    entries = []
    for person in with_s3_keys(plan, users):
        writes = {bucket for team in person.teams for bucket in of_team[f"team-{team}"].writes}
        reads = {bucket for team in person.teams for bucket in of_team[f"team-{team}"].reads} - writes
        entries.append({"name": person.access_key, "writes": sorted(writes), "reads": sorted(reads)})
    return entries
