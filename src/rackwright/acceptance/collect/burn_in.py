"""Loads the GPUs, the rails and the shared file system together, in rounds. Each round is saved as it ends."""

import time
from typing import Any

from rackwright.acceptance.checks import burn_in as judged
from rackwright.acceptance.checks.burn_in import ROUNDS, STEP, Record, expected_loads, faults_of, records_of, rounds_of
from rackwright.acceptance.checks.check import printable
from rackwright.acceptance.collect import job_pods, lost_nodes, roce, shared_read
from rackwright.acceptance.collect.burn_in_round import Ports, Round
from rackwright.acceptance.collect.collector import Collector
from rackwright.adapters.remote import in_parallel
from rackwright.base.errors import RackwrightError
from rackwright.plan import burn_in

_TRIES = 3


class BrokenOffError(RackwrightError):
    """The burn-in cannot go on for a cause that is no node's. Its evidence stays as it is, to be resumed."""


def _ports(collector: Collector, hosts: list[str]) -> Ports:
    """Return the compute ports that were up before the loads."""
    plan, ports = collector.plan, Ports()
    able = [
        h for h in hosts if "rail_gbits_s" in expected_loads(plan, h) and not collector.load_obstacle(h, "ib_write_bw")
    ]
    for host in able:
        planned, present = plan.hosts[host].hardware.fabric_ports(), collector.facts[host].get("hcas", {})
        up = {
            name: port for name, port in present.items() if port and port["active"] and planned[name].use == "compute"
        }
        ports[host] = {name: {key: port[key] for key in ("device", "port")} for name, port in up.items()}
    for end, port in roce.for_perftest(collector, able).items() if plan.cluster.roce else ():
        ports[end.device][str(end.port)] = {key: port[key] for key in ("device", "port", "options")}
    return ports


class BurnIn:
    def __init__(self, collector: Collector) -> None:
        self.collector, self.plan = collector, collector.plan
        self.rounds = rounds_of(collector.gathered)
        self.left_alone = collector.scope.not_burnt_in(self.plan, collector.gathered["resting"])
        self.fleets = list(job_pods.running(collector, "gpu-compute").values())
        self._needs_start = bool(self.rounds)

    def active(self) -> list[str]:
        records = records_of(self.rounds)
        return [
            host
            for host in judged.hosts(self.plan)
            if not (host in self.left_alone or self.collector.obstacle(host) or faults_of(records[host]))
        ]

    def _start_again(self) -> None:
        """A node that a job has taken meanwhile is left to it."""
        launcher, active = self.collector.launcher, set(self.active())
        wanted = [host for fleet in self.fleets for host in fleet if host in active]
        failures = launcher.start(wanted, self.collector.scope.wait_s) if wanted else {}
        if failures and not launcher.addresses:
            raise RackwrightError(f"no node's benchmarks start again: {next(iter(failures.values()))}")
        self.left_alone |= {host: f"its benchmarks did not start again: {why}" for host, why in failures.items()}
        # Only now have the last controller's own loads ended.
        self.left_alone |= {host: f"it runs {job}" for host, job in self.collector.busy_now().items() if host in active}

    def _run_round(self, ports: Ports, clients: list[str]) -> Round:
        for attempt in range(1, _TRIES + 1):
            try:
                if self._needs_start:
                    self._start_again()
                one = Round(self.collector, len(self.rounds), burn_in.round_s(self.plan), self.active())
                one.run(self.fleets, ports, clients)
                self._needs_start = one.lost_a_container
                return one
            except RackwrightError as error:
                self._needs_start = True
                self.collector.progress(printable(f"burn-in: the round is lost, at try {attempt} of {_TRIES}: {error}"))
        raise BrokenOffError("the burn-in is broken off, since its benchmarks cannot be started")

    def _lost(self, records: dict[str, Record]) -> dict[str, Any]:
        """Return the facts of the nodes that have gone down. What their loads said of that is no second fault."""
        hosts = [host for host in self.collector.facts if not self.collector.obstacle(host)]
        if hosts and not any(in_parallel(self.collector.remote.boot_id, hosts).values()):
            raise BrokenOffError("the burn-in is broken off, since this machine reaches no node")
        lost = lost_nodes.find(self.collector, STEP)
        for host in (host for host in records if f"facts/{host}" in lost):
            records[host] |= {"faults": [], "doubts": []}
        return lost

    def _report(self, one: Round, began: float, first: int) -> None:
        done, total, active = len(self.rounds), burn_in.rounds(self.plan), self.active()
        records = records_of(self.rounds)
        for host in (host for host in one.records if host not in active):
            causes = [message for _, message in faults_of(records[host])] or [
                self.collector.facts[host].get("error", "")
            ]
            self.collector.progress(printable(f"burn-in: {host} drops out: {causes[0]}"))
        left = burn_in.duration((time.monotonic() - began) / (done - first) * (total - done))
        self.collector.progress(
            f"burn-in: round {done} of {total} is done, {len(active)} nodes go on{one.hottest()}, {left} left"
        )

    def run(self) -> dict[str, Any]:
        collector = self.collector
        if self.rounds:
            collector.progress(f"burn-in: resuming after round {len(self.rounds)} of {burn_in.rounds(self.plan)}")
            collector.save(self._lost({}))
        hosts = self.active()
        ports, readers = _ports(collector, hosts), [h for h in hosts if "read_gbytes_s" in expected_loads(self.plan, h)]
        with shared_read.files(collector, readers) as made:
            clients = [host for host, entry in made.items() if "error" not in entry]
            began, first = time.monotonic(), len(self.rounds)
            while len(self.rounds) < burn_in.rounds(self.plan) and self.active():
                started, one = time.time(), self._run_round(ports, clients)
                lost = self._lost(one.records)
                self.rounds.append({"started": started, "resumed": len(self.rounds) == first > 0, "nodes": one.records})
                collector.save(lost | {f"{ROUNDS}/{len(self.rounds):05}": self.rounds[-1]})
                self._report(one, began, first)
        return {STEP: {"left_alone_hosts": self.left_alone}}


def collect(collector: Collector) -> dict[str, Any]:
    return BurnIn(collector).run()
