"""The state machine of each node. It does no I/O: it says which task is due, and learns how that has ended.

Monitoring cordons a faulty node, and a repair begins there.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from rackwright.operations.repair import causes, remedies
from rackwright.operations.repair.world import DAY_S, WEEK_S, Job, Member, Outcome, Record, State, World
from rackwright.operations.upgrade import Quorum

REQUEUE, EVIDENCE, VALIDATION = "requeue", "evidence", "validation"
UNDER_REPAIR = (State.DRAINING, State.REPAIRING, State.VALIDATING)
RETRY_S, MOST_ATTEMPTS = 60, 5
RETURN_S = 20 * 60
"""How long a node's alerts may outlast a validation that it has passed. That for flaps looks back 15 minutes."""


@dataclass(frozen=True)
class Rules:
    members: Mapping[str, Member]
    budget: int
    """How many nodes may be under repair."""
    quorums: Sequence[Quorum] = ()
    wait_s: float = WEEK_S
    """How long a node's jobs are waited for."""


def doomed(rules: Rules, world: World, node: str) -> list[Job]:
    """Return the jobs that hold more of a node's GPUs than are left, and so one that is gone."""
    lost = {fault.part for fault in world.faults.get(node, ()) if fault.code == "gpu.missing"}
    left = rules.members[node].gpus - max(1, len(lost - {""}))
    return [job for job in world.nodes[node].jobs if lost and job.gpus > max(left, 0)]


class Step:
    """One look at all nodes. ``records`` is then what is to be stored, before any task starts."""

    def __init__(
        self, rules: Rules, records: Mapping[str, Record], world: World, outcomes: Mapping[str, Outcome]
    ) -> None:
        self._rules, self._world, self.records = rules, world, dict(records)
        self.events: list[tuple[str, Record]] = []
        for name, outcome in outcomes.items():
            self._conclude(name, outcome)
        self.causes = causes.find(rules.members, self.records, world)
        self.is_stopped = bool(world.hold or self.causes)
        for name, seen in world.nodes.items():
            if seen.cordon == "fault" and name in rules.members and self._of(name).state is State.HEALTHY:
                self._quarantine(name)
            elif seen.cordon == "other" and name in self.records and self._of(name).state is State.HEALTHY:
                self._set(name, failing=())  # A person has it. This ends the alert of a test that it has failed.
        out = [name for name, record in self.records.items() if record.state is not State.HEALTHY]
        for name in sorted(out, key=lambda name: (self.records[name].since, name)):
            self._advance(name)

    def _of(self, name: str) -> Record:
        return self.records.get(name) or Record()

    def _set(self, name: str, **changes: object) -> None:
        self.records[name] = replace(self._of(name), **changes)  # type: ignore[arg-type]

    def _enter(self, name: str, state: State, note: str, **changes: object) -> None:
        self._set(name, **{"task": "", "attempts": 0, "passed": 0} | changes)
        self._set(name, state=state, note=note, entered=self._world.now)
        self.events.append((name, self.records[name]))

    def _quarantine(self, name: str) -> None:
        codes = tuple(sorted({*self._world.nodes[name].codes, *self._world.codes(name), *self._of(name).failing}))
        self._enter(name, State.QUARANTINED, "monitoring has cordoned it", since=self._world.now, codes=codes)

    def _return(self, name: str) -> None:
        record, now = self.records[name], self._world.now
        note = "it has passed validation" if record.passed else "a person has returned it"
        self._enter(name, State.HEALTHY, note)
        returned = record.returned if record.shared_its_cause and not record.tried else now
        self.records[name] = Record(returned=returned, tested=record.passed or record.tested)

    def _conclude(self, name: str, outcome: Outcome) -> None:
        record, later = self.records[name], self._world.now + RETRY_S
        self._set(name, task="", serials=tuple(sorted({*record.serials, *outcome.serials})))
        if record.task in remedies.ORDER:
            state = State.VALIDATING if outcome.kind == "done" else State.DRAINING
            tried = tuple(dict.fromkeys((*record.tried, record.task)))
            said = "is done" if outcome.kind == "done" else f"has failed: {outcome.note}"
            self._enter(name, state, f"the {record.task} {said}", tried=tried)
        elif outcome.kind == "unknown" and record.attempts + 1 == MOST_ATTEMPTS:
            self._enter(name, State.WAITING, f"its {record.task} gave no result {MOST_ATTEMPTS} times: {outcome.note}")
        elif outcome.kind in ("unknown", "busy"):
            self._set(name, note=outcome.note, not_before=later, attempts=record.attempts + (outcome.kind == "unknown"))
        elif record.task == REQUEUE:
            self._set(name, note=outcome.note, not_before=later, attempts=0)
            self.events.append((name, self.records[name]))
        elif record.task == EVIDENCE:
            self._set(name, has_evidence=True, attempts=0)
        elif outcome.kind == "done":
            self._set(name, note=outcome.note, passed=self._world.now, failing=())
        else:
            codes = tuple(sorted({*record.codes, *outcome.codes}))
            self._enter(name, State.DRAINING, f"validation: {outcome.note}", codes=codes, failing=outcome.codes)

    def _advance(self, name: str) -> None:
        record, seen, world = self.records[name], self._world.nodes.get(name), self._world
        if any(name in nodes for nodes in self.causes.values()):
            self._set(name, shared_its_cause=True, failing=())
        if record.is_sent:  # It cannot be taken back, so its end is awaited.
            return
        if seen and not seen.cordon:
            self._return(name)
        elif name not in self._rules.members or (seen and seen.cordon == "other"):
            if record.state in UNDER_REPAIR:
                self._enter(name, State.QUARANTINED, "a person or a playbook has taken it", has_evidence=False)
        elif self.is_stopped or not seen:
            self._withdraw(name)
        elif record.state is State.QUARANTINED:
            if sum(other.state in UNDER_REPAIR for other in self.records.values()) < self._rules.budget:
                self._enter(name, State.DRAINING, "its jobs are waited for")
                self._drain(name)
        elif record.state is State.VALIDATING:
            self._validate(name)
        elif record.state is State.REPAIRING:
            if self._has_jobs(name) or self._needed_by(name):
                self._withdraw(name)
        elif record.state is State.DRAINING and not record.task and world.now >= record.not_before:
            self._drain(name)

    def _withdraw(self, name: str) -> None:
        if (record := self.records[name]).state is State.REPAIRING:
            self._enter(name, State.DRAINING, f"the {record.task} is put off")
        elif record.task:
            self._set(name, task="")

    def _has_jobs(self, name: str) -> bool:
        return bool(self._world.nodes[name].jobs) and not self._world.is_dead(name)

    def _needed_by(self, name: str) -> Quorum | None:
        """Return what would stop without the node."""

        def is_down(other: str) -> bool:
            is_out = self._of(other).state is not State.HEALTHY
            return is_out or other in self._world.not_serving or other in self._world.faults

        own = (quorum for quorum in self._rules.quorums if name in quorum.members)
        return next((q for q in own if sum(is_down(other) for other in q.members if other != name) >= q.slack), None)

    def _drain(self, name: str) -> None:
        record, world = self.records[name], self._world
        if (self._has_jobs(name) or not record.has_evidence) and world.now - record.entered > self._rules.wait_s:
            self._enter(name, State.WAITING, f"it is still in use after {self._rules.wait_s / DAY_S:g} days")
        elif self._has_jobs(name):
            self._set(name, task=REQUEUE if doomed(self._rules, world, name) else "")
        elif not record.has_evidence:
            self._set(name, task=EVIDENCE)
        else:
            self._choose(name)

    def _choose(self, name: str) -> None:
        record, firing = self.records[name], self._world.codes(name)
        codes = tuple(sorted({*record.codes, *firing}))
        remedy = remedies.next_remedy(codes, record.tried, self._rules.members[name].has_bmc)
        if record.returned and record.since - record.returned < WEEK_S and not record.shared_its_cause:
            self._enter(name, State.WAITING, "it has failed again within a week", codes=codes)
        elif not (firing or record.failing):
            self._enter(name, State.VALIDATING, "its alerts have ended")
            self._validate(name)
        elif not remedy:
            note = (
                f"no remedy is left after {', '.join(record.tried)}" if record.tried else "no remedy helps against it"
            )
            self._enter(name, State.WAITING, note, codes=codes)
        elif quorum := self._needed_by(name):
            self._enter(name, State.WAITING, f"{quorum.title} cannot do without it for a {remedy}", codes=codes)
        else:
            self._enter(name, State.REPAIRING, remedy, task=remedy, codes=codes)

    def _validate(self, name: str) -> None:
        """One runs at a time, since they would share their pods and their reservation."""
        record, world = self.records[name], self._world
        if record.passed:
            if world.now - record.passed > RETURN_S and world.codes(name):
                self._enter(name, State.DRAINING, "its alerts go on, though it has passed validation")
        elif world.now >= record.not_before and all(other.task != VALIDATION for other in self.records.values()):
            self._set(name, task=VALIDATION)
