"""The active service's round: look, step the state machine, store, and only then act."""

import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

from rackwright.node.watchers.textfile import Sample
from rackwright.operations.repair import idle, machine
from rackwright.operations.repair.world import Outcome, Record, State, World

Outcomes = Mapping[str, Outcome]
Claim = Callable[[str], bool]
"""Takes the node's boot id, and says whether the remedy may be sent. It says so once, whatever restarts."""


class Store(Protocol):
    def records(self) -> dict[str, Record]: ...
    def save(self, records: Mapping[str, Record], events: Sequence[tuple[str, Record]], now: float) -> None: ...
    def hold(self) -> str: ...
    def loaded(self) -> list[str]: ...
    def note(self, key: str, value: Any) -> None: ...


class Cluster(Protocol):
    """All but ``look`` and ``release`` take long, and run in threads."""

    def look(self, records: Mapping[str, Record]) -> World: ...
    def release(self, nodes: Collection[str]) -> None: ...
    def requeue(self, node: str, jobs: Collection[str], stop: threading.Event) -> Outcomes: ...
    def save_evidence(self, node: str, stop: threading.Event) -> Outcomes: ...
    def apply(self, node: str, record: Record, claim: Claim) -> Outcomes: ...
    def validate(
        self, nodes: Sequence[str], partners: Sequence[str], is_test: bool, stop: threading.Event
    ) -> Outcomes: ...
    def clear_loads(self, nodes: Collection[str]) -> Outcomes: ...


@dataclass(frozen=True)
class _Running:
    task: str
    future: "Future[Outcomes]"
    stop: threading.Event


class Loop:
    def __init__(
        self,
        rules: machine.Rules,
        store: Store,
        cluster: Cluster,
        start: Callable[[Callable[[], Outcomes]], "Future[Outcomes]"],
        tests_idle_nodes: bool = True,
    ) -> None:
        self._rules, self._store, self._cluster, self._start = rules, store, cluster, start
        self._tests_idle_nodes = tests_idle_nodes
        self._records, self._causes = store.records(), dict[str, frozenset[str]]()
        self._world = World(0, {})
        self._deciding = threading.Lock()
        self._running: dict[str, _Running] = {}
        self._test: idle.Test | None = None
        self._free_since: dict[str, float] = {}
        self._loads: _Running | None = None
        """The one validation or test that runs, or the clearing up after one that its service did not outlive."""
        if loaded := store.loaded():
            self._loads = _Running("", start(partial(cluster.clear_loads, loaded)), threading.Event())

    @property
    def is_idle(self) -> bool:
        return not self._loads and all(r.state in (State.HEALTHY, State.WAITING) for r in self._records.values())

    def tick(self) -> None:
        ended = {name: running for name, running in self._running.items() if running.future.done()}
        world = self._cluster.look(self._records)
        with self._deciding:
            self._world = world = replace(world, hold=self._store.hold())
            outcomes = {name: each.future.result().get(name) for name, each in ended.items() if not each.stop.is_set()}
            records = self._records | self._end_loads()
            step = machine.Step(self._rules, records, world, {name: each for name, each in outcomes.items() if each})
            changed = {name: record for name, record in step.records.items() if record != self._records.get(name)}
            self._store.save(changed, step.events, world.now)
            self._records, self._causes = step.records, step.causes
        self._running = {name: running for name, running in self._running.items() if name not in ended}
        free = idle.free(self._rules.members, self._records, world)
        self._free_since = {name: self._free_since.get(name, world.now) for name in free}
        self._follow_records()
        self._follow_test(step.is_stopped)
        passed = [name for name, record in self._records.items() if record.passed and name in world.nodes]
        if passed and not step.is_stopped:
            self._cluster.release(passed)
        self._store.note("round", {"time": world.now, "causes": {c: sorted(n) for c, n in self._causes.items()}})

    def _claim(self, node: str, remedy: str, stop: threading.Event, boot_id: str) -> bool:
        with self._deciding:
            record = self._records[node]
            if record.task != remedy or record.is_sent or stop.is_set() or self._store.hold():
                return False
            sent = {node: replace(record, tried=(*record.tried, remedy), boot_id=boot_id)}
            self._store.save(sent, (), self._world.now)
            self._records = self._records | sent
            return True

    def _follow_records(self) -> None:
        for name, running in self._running.items():
            if running.task != self._records[name].task:
                running.stop.set()
        for name, record in self._records.items():
            if not record.task or name in self._running or (record.task == machine.VALIDATION and self._loads):
                continue
            stop, cluster = threading.Event(), self._cluster
            if record.task == machine.VALIDATION:
                partners = idle.partners(self._rules.members, list(self._free_since), [name])
                self._running[name] = self._load([name], partners, is_test=False)
                continue
            if record.task == machine.REQUEUE:
                jobs = [job.id for job in machine.doomed(self._rules, self._world, name)]
                work = partial(cluster.requeue, name, jobs, stop)
            elif record.task == machine.EVIDENCE:
                work = partial(cluster.save_evidence, name, stop)
            else:
                work = partial(cluster.apply, name, record, partial(self._claim, name, record.task, stop))
            self._running[name] = _Running(record.task, self._start(work), stop)

    def _load(self, nodes: Sequence[str], partners: Sequence[str], is_test: bool) -> _Running:
        self._store.note("loaded", [*nodes, *partners])
        if self._store.hold():  # It came since the step, and its maker may have seen no load.
            (future := Future[Outcomes]()).set_result({})
            self._loads = _Running(machine.VALIDATION, future, threading.Event())
        else:
            work = partial(self._cluster.validate, nodes, partners, is_test, stop := threading.Event())
            self._loads = _Running(machine.VALIDATION, self._start(work), stop)
        return self._loads

    def _end_loads(self) -> dict[str, Record]:
        """Return the records of the nodes whose test has ended."""
        if not (self._loads and self._loads.future.done()):
            return {}
        outcomes = {} if self._loads.stop.is_set() else self._loads.future.result()
        tested = {name: self._records.get(name) or Record() for name in (self._test.nodes if self._test else ())}
        self._loads = self._test = None
        self._store.note("loaded", [])
        healthy = {name: record for name, record in tested.items() if record.state is State.HEALTHY}
        return {name: idle.after_test(record, outcomes.get(name), self._world.now) for name, record in healthy.items()}

    def _follow_test(self, is_stopped: bool) -> None:
        """A repair comes before a test, too."""
        is_wanted = not is_stopped and all(r.state not in machine.UNDER_REPAIR[1:] for r in self._records.values())
        if self._test and self._loads:
            if not is_wanted or self._test.must_give_way(self._world):
                self._loads.stop.set()
        elif self._tests_idle_nodes and is_wanted and not self._loads:
            members, world = self._rules.members, self._world
            rested = [name for name, since in self._free_since.items() if world.now - since >= idle.IDLE_S]
            if nodes := idle.due(members, self._records, rested, world.now):
                self._test = idle.Test(nodes, idle.partners(members, rested, nodes), world)
                self._load(nodes, self._test.partners, is_test=True)

    def samples(self) -> Iterator[Sample]:
        """While a node is ``repair_handled``, its other alerts reach nobody."""
        for cause, nodes in self._causes.items():
            yield "repair_stopped", {"cause": cause}, len(nodes)
            yield from (("repair_handled", {"node": name}, 1) for name in sorted(nodes))
        for name, record in self._records.items():
            if name not in self._rules.members:
                continue
            yield from (("repair_declining", {"node": name, "cause": what}, 1) for what in record.declining)
            if record.state is State.HEALTHY:
                yield from (("repair_test_failed", {"node": name, "cause": code}, 1) for code in record.failing)
            elif record.state is State.WAITING:
                yield "repair_waiting", {"node": name, "cause": f"{','.join(record.codes)}: {record.note}"}, 1
            is_moving = not (self._world.hold or self._causes) and name in self._world.nodes
            if record.state is State.WAITING or (record.state is not State.HEALTHY and is_moving):
                yield "repair_handled", {"node": name}, 1
