"""What the repair service sees of the cluster, and what it remembers of each node."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal

DAY_S = 24 * 3600
WEEK_S = 7 * DAY_S


class State(str, Enum):
    HEALTHY = "healthy"
    QUARANTINED = "quarantined"
    DRAINING = "draining"
    REPAIRING = "repairing"
    VALIDATING = "validating"
    WAITING = "waiting for a person"


@dataclass(frozen=True)
class Record:
    """It is stored as JSON, so a new field needs a default."""

    state: State = State.HEALTHY
    note: str = ""
    """Why it came to this state."""
    since: float = 0
    """When the node was taken out of service."""
    entered: float = 0
    """When it came to this state."""
    codes: tuple[str, ...] = ()
    """Every fault that it has shown since."""
    failing: tuple[str, ...] = ()
    """The faults that its last validation or test found."""
    tried: tuple[str, ...] = ()
    task: str = ""
    """The work that is under way, or that is to be taken up again after a restart."""
    not_before: float = 0
    attempts: int = 0
    """How often in a row its task has given no result."""
    boot_id: str = ""
    """The node's, before the last remedy."""
    has_evidence: bool = False
    serials: tuple[str, ...] = ()
    """Those of the parts at fault."""
    passed: float = 0
    """When it passed validation, while its scheduler has not yet taken it back."""
    shared_its_cause: bool = False
    returned: float = 0
    tested: float = 0
    declining: tuple[str, ...] = ()

    @property
    def is_sent(self) -> bool:
        """Whether its task is a remedy that may have reached the node."""
        return self.task in self.tried


@dataclass(frozen=True)
class Outcome:
    """How a task has ended. One that is ``unknown`` says nothing of the node."""

    kind: Literal["done", "failed", "busy", "unknown"]
    note: str = ""
    codes: tuple[str, ...] = ()
    serials: tuple[str, ...] = ()
    declining: tuple[str, ...] = ()


@dataclass(frozen=True)
class Member:
    """A GPU node in service, under a scheduler."""

    fleet: str
    gpus: int
    has_bmc: bool
    rack: str | None = None


@dataclass(frozen=True)
class Fault:
    code: str
    since: float
    part: str = ""
    """A GPU's PCI address, or a port."""
    switch: str = ""
    """That of the port."""


@dataclass(frozen=True)
class Job:
    id: str
    gpus: int
    """On this node."""


@dataclass(frozen=True)
class Seen:
    """A node, as its scheduler has it."""

    cordon: Literal["", "fault", "other"] = ""
    """``other`` is a person's, or a playbook's."""
    codes: tuple[str, ...] = ()
    jobs: tuple[Job, ...] = ()
    is_heard: bool = True


@dataclass(frozen=True)
class World:
    now: float
    nodes: Mapping[str, Seen]
    """It lacks those whose scheduler does not answer."""
    faults: Mapping[str, tuple[Fault, ...]] = field(default_factory=dict)
    """The alerts for which a node is cordoned, by host."""
    waiting: frozenset[str] = frozenset()
    """The jobs in the queues."""
    not_serving: frozenset[str] = frozenset()
    """The members of a quorum, such as subnet managers, that could not stand in for another."""
    hold: str = ""
    """Why the service must stand still."""

    def codes(self, node: str) -> set[str]:
        return {fault.code for fault in self.faults.get(node, ())}

    def is_dead(self, node: str) -> bool:
        """Neither Prometheus nor the scheduler hears it, so its jobs are given up already."""
        return not self.nodes[node].is_heard and "host.unreachable" in self.codes(node)
