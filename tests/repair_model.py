"""A made-up cluster around the repair service's real loop. It asserts the rules of docs/repair.md as it is acted on."""

import random
from collections import Counter
from concurrent.futures import Future
from dataclasses import dataclass, field

from rackwright.operations.repair import machine
from rackwright.operations.repair.loop import Loop
from rackwright.operations.repair.remedies import ORDER, POWER_CYCLE, REMEDIES
from rackwright.operations.repair.world import WEEK_S, Fault, Job, Member, Outcome, Seen, State, World
from rackwright.operations.upgrade import Quorum

GPUS = 8


class KilledError(Exception):
    pass


class Database:
    def __init__(self):
        self.stored, self.events, self.notes, self.reason = {}, [], {}, ""

    def records(self):
        return dict(self.stored)

    def save(self, records, events, now):
        self.stored |= records
        self.events += [(now, *event) for event in events]

    def hold(self):
        return self.reason

    def loaded(self):
        return self.notes.get("loaded", [])

    def note(self, key, value):
        self.notes[key] = value


@dataclass
class Server:
    fault: Fault | None = None
    cure: str | None = None
    """The mildest remedy that ends its fault."""
    is_hidden: bool = False
    """Only a load shows its fault."""
    jobs: dict = field(default_factory=dict)
    """Each with the GPUs that it holds. GPU 0 is the one that gets lost."""
    for_fault: bool = False
    by_person: bool = False
    sent: list = field(default_factory=list)
    has_evidence: bool = False
    has_passed: bool = False
    returned: float = 0
    cordoned: float = 0

    @property
    def is_dead(self):
        return bool(self.fault and self.fault.code == "host.unreachable")

    def seen(self):
        cordon = "other" if self.by_person else "fault" if self.for_fault else ""
        return Seen(cordon, (), tuple(Job(name, len(gpus)) for name, gpus in self.jobs.items()), not self.is_dead)


class Model:
    def __init__(self, nodes=8, budget=2, managers=(), tests_idle_nodes=False, seed=0):
        self.random, self.now, self.database, self.count = random.Random(seed), 100.0 * WEEK_S, Database(), Counter()
        self.servers = {f"gpu{number:04}": Server() for number in range(nodes)} | {"mgmt": Server()}
        members = {name: Member("h100", GPUS, True, f"r{name[-2]}") for name in self.servers if name != "mgmt"}
        quorums = [Quorum("the subnet manager", "opensm", list(hosts), len(hosts) - 1) for hosts in managers]
        self.rules, self.tests_idle_nodes = machine.Rules(members, budget, quorums), tests_idle_nodes
        self.waiting, self.shared, self.kills = set(), set(), 0
        self.restart()

    def restart(self):
        self.count.update(f"killed while {record.state.value}" for record in self.database.stored.values())
        self.pending = []
        self.loop = Loop(self.rules, self.database, self, self._start, self.tests_idle_nodes)

    def _start(self, work):
        self.pending.append((work, future := Future()))
        return future

    def fail(self, name, code, cure=None, switch="", is_hidden=False):
        server = self.servers[name]
        server.fault, server.cure, server.is_hidden = Fault(code, self.now, "0", switch), cure, is_hidden

    def give_back(self, name):
        server = self.servers[name]
        server.for_fault, server.sent, server.has_evidence, server.has_passed = False, [], False, False

    def state(self, name):
        return self.database.stored[name].state if name in self.database.stored else State.HEALTHY

    def _alerts(self):
        faults = {name: (s.fault,) for name, s in self.servers.items() if s.fault and not s.is_hidden}
        tested = (labels for metric, labels, _ in self.loop.samples() if metric == "repair_test_failed")
        return {labels["node"]: (Fault(labels["cause"], self.now),) for labels in tested} | faults

    def run(self, rounds=1, share=1.0, seconds=30):
        """In each round ``share`` of the tasks end. Like Slurm's prolog, it cordons with no limit."""
        for _ in range(rounds):
            self.now += seconds
            for server in map(self.servers.get, self._alerts()):
                if not (server.for_fault or server.by_person):
                    server.for_fault, server.cordoned = True, self.now
            self.loop.tick()
            under_repair = [name for name in self.database.stored if self.state(name) in machine.UNDER_REPAIR]
            assert len(under_repair) <= self.rules.budget, "the budget"
            try:
                for task in [task for task in self.pending if self.random.random() < share]:
                    self.pending.remove(task)
                    task[1].set_result(task[0]())
            except KilledError:
                self.restart()

    def _may_be_killed(self):
        if self.random.random() < self.kills:
            raise KilledError

    def _require_leave(self, name):
        server = self.servers[name]
        assert name != "mgmt", "a management node"
        assert server.for_fault, "a node that is in service"
        assert not server.by_person, "a node that a person has"
        assert not self.database.reason, "a pause"
        assert len([n for n in self.shared if not self.servers[n].by_person]) < 2, "faults with one cause"

    def look(self, records):
        return World(self.now, {n: s.seen() for n, s in self.servers.items()}, self._alerts(), frozenset(self.waiting))

    def release(self, nodes):
        for name in nodes:
            server = self.servers[name]
            assert server.has_passed, "a return with no validation"
            if not (server.by_person or server.fault):
                server.returned = self.now if server.sent else server.returned
                self.count["returned"] += 1
                self.give_back(name)

    def requeue(self, node, jobs, stop):
        server = self.servers[node]
        for job in set(() if stop.is_set() else jobs).intersection(server.jobs):
            self._require_leave(node)
            held = server.jobs.pop(job)
            assert (server.fault.code, 0 in held) == ("gpu.missing", True), "a job that could finish"
            self.count["requeued"] += 1
        return {node: Outcome("done")}

    def save_evidence(self, node, stop):
        self.servers[node].has_evidence = True
        return {node: Outcome("done")}

    def apply(self, node, record, claim):
        server, remedy = self.servers[node], record.task
        if server.is_dead and remedy != POWER_CYCLE:
            return {node: Outcome("failed", "it does not answer SSH")}
        self._may_be_killed()
        if not record.is_sent:
            if not claim("a boot"):
                return {}
            self._may_be_killed()
            self._require_leave(node)
            assert server.is_dead or not server.jobs, "a job that could finish"
            assert server.has_evidence, "a remedy before the evidence"
            assert remedy not in server.sent, "a remedy twice"
            assert server.cordoned - server.returned >= WEEK_S, "a second repair within a week"
            for quorum in (quorum for quorum in self.rules.quorums if node in quorum.members):
                standbys = [self.servers[name] for name in quorum.members if name != node]
                assert any(not s.fault or s.is_hidden for s in standbys), "a subnet manager with no standby"
            server.sent.append(remedy)
            server.jobs, server.has_passed = {}, False
            self.count[remedy] += 1
            if server.cure and ORDER.index(remedy) >= ORDER.index(server.cure):
                server.fault = None
        self._may_be_killed()
        return {node: Outcome("done")}

    def validate(self, nodes, partners, is_test, stop):
        if stop.is_set():
            self.count.update(["gave way"] * is_test)
            return {}
        self.count.update(["tested"] * is_test * len(nodes))
        outcomes = {}
        for name in nodes:
            fault = (server := self.servers[name]).fault
            server.has_passed = not (fault or is_test)
            outcomes[name] = Outcome("failed", "a fault", (fault.code,)) if fault else Outcome("done")
        return outcomes

    def clear_loads(self, nodes):
        self.count["cleared"] += 1
        return {}

    def stir(self):
        """Some of what faults, users and operators do in half a minute."""
        chance, choice = self.random.random, self.random.choice
        names = list(self.servers)
        out = [name for name, server in self.servers.items() if server.for_fault or server.by_person] or names
        again = [name for name, server in self.servers.items() if server.returned] or names
        managers = [name for quorum in self.rules.quorums for name in quorum.members]
        name = choice(choice([names, names, names, again, [*managers, "mgmt"]]))
        if chance() < 0.25 and not (server := self.servers[name]).fault and not server.for_fault:
            code = choice([*REMEDIES, "gpu.missing", "gpu.missing"])
            self.fail(name, code, choice([*REMEDIES[code], None]), is_hidden=chance() < 0.1)
            if not server.by_person:
                server.jobs = choice([{}, {"all": range(GPUS)}, {"some": range(4), "others": range(4, GPUS)}]).copy()
        if chance() < 0.3:
            self.servers[choice(out)].jobs = {}
        if chance() < 0.1:
            self.waiting = {f"job {self.now}"} if chance() < 0.5 else set()
        if chance() < 0.08 and not self.database.stored.get(name := choice(out), machine.Record()).is_sent:
            server = self.servers[name]
            if chance() < 0.6:
                server.by_person = not server.by_person
            elif name not in self.shared:
                server.fault = None
                self.give_back(name)
        if chance() < (0.3 if self.database.reason else 0.02):
            self.database.reason = "" if self.database.reason else "paused"
        if chance() < 0.04:
            self.restart()
        if chance() < 0.002:
            self.now += WEEK_S / 2
        self._fail_a_switch(chance() < (0.1 if self.shared else 0.01))

    def _fail_a_switch(self, changes):
        if changes and self.shared:
            for name in self.shared:
                self.servers[name].fault = None
            self.shared = set()
        elif changes:
            sound = [n for n in self.rules.members if self.servers[n] == Server() and self.state(n) is State.HEALTHY]
            self.shared = set(self.random.sample(sound, 4))
            for name in self.shared:
                self.fail(name, "fabric.missing", switch="leaf")
            self.count["switch"] += 1
