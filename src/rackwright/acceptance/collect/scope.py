"""Which nodes a validation may put under load."""

import re
from dataclasses import dataclass
from typing import Any

from rackwright.acceptance.checks.check import SITE, Check
from rackwright.acceptance.checks.jobs import fleet_of
from rackwright.base.errors import UsageError
from rackwright.plan import Plan
from rackwright.site.problems import suggest
from rackwright.site.ranges import expand

_PARTNERS = 2
_ITEM = re.compile(r"(?:[^\s,;\[]|\[[^\]]*\]?)+")


@dataclass(frozen=True)
class Scope:
    nodes: tuple[str, ...] = ()
    """With none, all."""
    busy_too: bool = False
    wait_s: int = 0
    """How long to wait for the jobs that run."""
    repaired: tuple[str, ...] | None = None
    """For a run that completes an earlier one: the only nodes that need a burn-in. It judges all."""

    def has(self, plan: Plan, check: Check, part: str) -> bool:
        is_chosen = not self.nodes or self.repaired is not None or part in self.nodes
        return is_chosen or not (check.needs_all or part in plan.hosts or part == SITE)

    def excluded(self, plan: Plan, busy: dict[str, str], lost: set[str]) -> dict[str, str]:
        """The nodes that get no load, and why. A chosen node needs partners: the nearest free ones of its kind."""
        excluded = {host: f"it runs {job}" for host, job in busy.items() if not self.busy_too}
        if not self.nodes:
            return excluded
        place = {host.name: index for index, host in enumerate(plan.in_service())}
        free = [host for host in place if host not in {*excluded, *lost, *self.nodes}]
        loaded = set(self.nodes)
        for node in self.nodes:
            fleet = fleet_of(plan, plan.hosts[node])
            alike = [host for host in free if fleet_of(plan, plan.hosts[host]) == fleet] or free
            loaded.update(sorted(alike, key=lambda host: abs(place[host] - place[node]))[:_PARTNERS])
        return {host: "it is not among --nodes" for host in place if host not in loaded} | excluded

    def not_burnt_in(self, plan: Plan, resting: dict[str, Any]) -> dict[str, str]:
        """The same, for a burn-in's loads together. Not even --busy-too can take a job's GPUs."""
        excluded = {host: f"it runs {job}" for host, job in resting["busy"].items()}
        excluded |= resting["hosts"]
        if self.repaired is None or self.nodes:
            return excluded
        others = Scope(self.repaired).excluded(plan, resting["busy"], set()) if self.repaired else plan.hosts
        return dict.fromkeys(others, "it was not repaired") | excluded


ALL = Scope()


def split_names(text: str) -> list[str]:
    return _ITEM.findall(text.lower())


def parse_names(text: str, option: str) -> list[str]:
    """Names and ranges, as in gpu03,gpu[10-12]."""
    try:
        return list(dict.fromkeys(name for item in split_names(text) for name in expand(item)))
    except ValueError as error:
        raise UsageError(f"{option} {text}: {error}") from None


def parse_nodes(plan: Plan, text: str | None, option: str = "--nodes") -> tuple[str, ...]:
    """Nodes that are in service."""
    if text is None:
        return ()
    names = parse_names(text, option)
    known = [host.name for host in plan.in_service()]
    for name in names or [""]:
        if name in plan.hosts and name not in known:
            raise UsageError(f"{option}: {name} is not validated, since it is an appliance or its state is not active")
        if name not in known:
            raise UsageError(f"{option}: the site has no node {name!r}. {suggest(name, known)}")
    return tuple(names)
