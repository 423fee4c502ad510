"""Deals the GPUs out among the teams, by profile and scheduler, and in whole nodes."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from rackwright.site.gpu_models import is_meant
from rackwright.site.hardware import Gpus
from rackwright.site.model import Team
from rackwright.site.roster import Node


class Pool(NamedTuple):
    """The nodes of one profile under one scheduler."""

    profile: str
    scheduler: str


class Quota(NamedTuple):
    """GPUs by pool."""

    own: Counter[Pool]
    borrowed: Counter[Pool] | None
    """The most that the team may borrow, if there is a limit."""


class QuotaError(ValueError):
    """Its arguments are the team, the key, the message and the remedy."""


class Pools:
    """The GPUs of the nodes in service or in maintenance."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self._kinds: dict[Pool, Gpus] = {}
        self.totals: Counter[Pool] = Counter()
        self._models: set[str] = set()
        for node in nodes:
            if node.hardware.gpus:
                self._models.add(node.hardware.gpus.model)
                if node.state in ("active", "maintenance"):
                    pool = Pool(node.profile, node.scheduler or "kubernetes")
                    self._kinds[pool] = node.hardware.gpus
                    self.totals[pool] += node.hardware.gpus.count

    def _take(self, count: int, left: Counter[Pool], pools: list[Pool]) -> Counter[Pool]:
        """Take whole nodes, from each pool in proportion to its size. What fills no node comes last."""
        taken: Counter[Pool] = Counter()
        while (wanted := count - taken.total()) and (some := [name for name in pools if left[name]]):
            sizes = {name: self._kinds[name].count for name in some}
            if whole := [name for name in some if sizes[name] <= min(wanted, left[name])]:
                name = max(whole, key=lambda name: (left[name] - sizes[name] / 2) / self.totals[name])
                step = sizes[name]
            else:  # From a node that is shared already, if there is one.
                name = max(some, key=lambda name: (left[name] % sizes[name], left[name]))
                step = min(wanted, left[name] % sizes[name] or left[name])
            taken[name] += step
            left[name] -= step
        return taken

    def _named(self, team: str, key: str, wanted: int | dict[str, int], left: Counter[Pool]) -> Counter[Pool]:
        taken: Counter[Pool] = Counter()
        for model, count in ({"": wanted} if isinstance(wanted, int) else wanted).items():
            if model and not any(is_meant(model, known, None) for known in self._models):
                remedy = f"Use one of: {', '.join(sorted(self._models))}."
                raise QuotaError(team, key, f"no node has GPUs of the model {model}", remedy)
            pools = [name for name, gpus in self._kinds.items() if is_meant(model, gpus.model, None)]
            part = self._take(count, left, pools)
            if key == "gpus" and part.total() < count:
                kind, total = f"{model} GPUs".strip(), sum(self.totals[name] for name in pools)
                message = f"the teams are promised {total - part.total() + count} {kind}, and the site has {total}"
                raise QuotaError(team, key, message, "Lower their 'gpus'. A team can borrow what others leave idle.")
            taken += part
        return taken

    def gpus_of(self, pool: Pool) -> Gpus:
        return self._kinds[pool]

    def deal(self, teams: Mapping[str, Team]) -> dict[str, Quota]:
        """Teams that name models go first, then those that name a number. The others share what is left."""
        left, own = self.totals.copy(), {}
        named = {name: team.gpus for name, team in teams.items() if team.gpus is not None}
        for name in sorted(named, key=lambda name: isinstance(named[name], int)):
            own[name] = self._named(name, "gpus", named[name], left)
        if others := [name for name in teams if name not in named]:
            each = left.total() // len(others)
            node = min((gpus.count for gpus in self._kinds.values()), default=1)
            each -= each % node if each > node and len(others) > 1 else 0
            own |= {name: self._take(each, left, list(self._kinds)) for name in others}
        limits = {
            name: self._named(name, "borrow_gpus", team.borrow_gpus, self.totals.copy())
            for name, team in teams.items()
            if team.borrow_gpus is not None
        }
        return {name: Quota(own[name], limits.get(name)) for name in teams}
