"""One round of a burn-in: all loads at once, and what each node showed meanwhile."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timezone
from functools import partial
from statistics import median
from typing import Any

from rackwright.acceptance.checks import CHECKS, gpu_compute, signs
from rackwright.acceptance.checks.burn_in import Record, expected_loads
from rackwright.acceptance.checks.check import CannotCheckError, LeftAloneError, Result, Status, against
from rackwright.acceptance.checks.gpu_node import GpuNode
from rackwright.acceptance.checks.gpu_runs import fleet_from
from rackwright.acceptance.checks.peers import among_peers
from rackwright.acceptance.collect import gpu_compute as gpu_tests
from rackwright.acceptance.collect import shared_read
from rackwright.acceptance.collect import signs as counters
from rackwright.acceptance.collect.collector import Collector
from rackwright.acceptance.collect.perftest import message_bytes
from rackwright.adapters.remote import in_parallel
from rackwright.node.readers import fio, perftest
from rackwright.plan.schedulers import leaf

Ports = dict[str, dict[str, dict[str, Any]]]
"""Each node's compute ports, by their names in the plan."""
_RAILS_VARY = 0.25
"""Flows under one leaf have the links to themselves, but not the host's memory."""
_COUNTERS = [c for c in CHECKS.values() if c.probes == (signs.BEFORE,) and c.name != "firmware-settings"]


def _clock(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, timezone.utc):%H:%M:%S}"


def pairs_of(hosts: list[str], number: int) -> list[tuple[str, str]]:
    """Each node meets its neighbours in turn, so only a node that is at fault is slow in two rounds running."""
    shift = number % len(hosts) if len(hosts) % 2 else number % 2
    order = hosts[shift:] + hosts[:shift]
    return list(zip(order[::2], order[1::2], strict=False))


class Round:
    def __init__(self, collector: Collector, number: int, seconds: int, hosts: list[str]) -> None:
        self.collector, self.plan, self.number, self.seconds = collector, collector.plan, number, seconds
        self.records: dict[str, Record] = {
            host: {"seconds": seconds, "samples": 0, "rates": {}, "faults": [], "doubts": []} for host in hosts
        }
        self.lost_a_container = False
        self._outputs: dict[str, dict[str, Any]] = defaultdict(dict)

    def note(self, host: str, kind: str, code: str, message: str) -> None:
        self.records[host][kind].append({"code": code, "message": message})

    def _note_result(self, host: str, kind: Callable[[str], str], result: Result) -> None:
        for cause in (result.causes or [result]) if result.status is Status.FAIL else ():
            self.note(host, kind(cause.code or ""), cause.code or "", cause.message)

    def _node(self, host: str) -> GpuNode:
        return GpuNode(self.plan, self.collector.gathered, self.plan.hosts[host])

    def _watch(self, ports: Ports) -> None:
        def watch(host: str) -> None:
            named = {}
            with suppress(CannotCheckError):
                if "matmul_tflops_s" in expected_loads(self.plan, host):
                    named = {gpu["pci"]: gpu_compute.named(self._node(host), gpu) for gpu in self._node(host).gpus}
            own = [(port["device"], port["port"]) for port in ports.get(host, {}).values()]
            wanted = {"seconds": self.seconds, "expected_gpus": list(named), "ports": own}
            answer = self.collector.remote.probe(host, "burn_in", self.seconds + 120, **wanted)
            if "error" in answer:
                self.note(host, "doubts", "evidence.missing", answer["error"])
                return
            self.records[host] |= {key: answer[key] for key in ("samples", "temperature_c", "clock_mhz")}
            for fault in answer["faults"]:
                span = f"from {' to '.join(map(_clock, fault['times']))} UTC"
                kind = "doubts" if fault["code"] == "gpu.unreadable" else "faults"
                self.note(host, kind, fault["code"], f"{named.get(fault['at'], fault['at'])} {fault['what']}, {span}")

        in_parallel(watch, self.records, None)

    def _load_gpus(self, fleets: list[list[str]]) -> None:
        entries = [gpu_tests.listed(self.collector, hosts) for hosts in fleets]
        nodes = [self._node(host) for fleet in entries for host in fleet]
        outputs = gpu_tests.run(self.collector, nodes, until=(time.time() + self.seconds, self.seconds))
        for host in (host for host, output in outputs.items() if "Aborted:" in output and '"pci"' not in output):
            self.lost_a_container = True
            self.note(host, "doubts", "gpu.test_failed", f"its test gave no figures: {outputs[host].strip()[-200:]}")
            outputs = {name: output for name, output in outputs.items() if name != host}
        for fleet in entries:
            ran = {host: entry | {"outputs": [outputs[host]]} for host, entry in fleet.items() if host in outputs}
            read = fleet_from(self.plan, ran)
            for host in ran:
                self._outputs[host]["gpus"] = outputs[host]
                runs = [run for tested in read.nodes[host].values() for run in tested.runs]
                with suppress(CannotCheckError, LeftAloneError):
                    for result in gpu_compute.under_other_loads(self._node(host), read):
                        self._note_result(host, lambda code: "doubts" if code in gpu_compute.SLOW else "faults", result)
                    rates = [run.tests["bf16" if "bf16" in run.tests else "fp32"].rate for run in runs]
                    self.records[host]["rates"] |= {"matmul_tflops_s": min(rates)} if rates else {}

    def _flows(self, ports: Ports, pair: tuple[str, str]) -> dict[str, list[tuple[str, str]]]:
        """Return each end's port and output, of the flows that it sends."""
        flows = [(a, b, rail) for rail in ports[pair[0]] if rail in ports[pair[1]] for a, b in (pair, pair[::-1])]

        def end(host: str) -> list[tuple[str, str]]:
            jobs = [
                {"options": [], **ports[host][rail], "memory": [], "timed": False}
                | {"server": str(self.plan.hosts[target].addresses["management"]) if source == host else None}
                for source, target, rail in flows
            ]
            wanted = {"jobs": jobs, "seconds": self.seconds, "size": message_bytes(self.plan), "writes": 0}
            answer = self.collector.remote.probe(host, "perftest", self.seconds + 150, **wanted)
            outputs = answer.get("outputs") or [{"ib_write_bw": f"Unable to run: {answer.get('error')}"}] * len(jobs)
            return [
                (rail, said["ib_write_bw"])
                for (source, _, rail), said in zip(flows, outputs, strict=True)
                if source == host
            ]

        return in_parallel(end, pair) if flows else {}

    def _load_rails(self, ports: Ports, profile: str) -> None:
        """From the host's memory, since the GPUs are taken."""
        hosts = [host for host in self.records if ports.get(host) and self.plan.hosts[host].profile == profile]
        hosts.sort(key=lambda host: leaf(self.plan, self.plan.hosts[host]) or "")
        measured = in_parallel(
            lambda pair: self._flows(ports, pair), pairs_of(hosts, self.number) if hosts else [], None
        )
        slowest: dict[str, tuple[float, str]] = {}
        for pair, ends in measured.items():
            for host, flows in ends.items():
                self._outputs[host]["rails"] = dict(flows)
                for rail, reading in ((rail, perftest.read(output)) for rail, output in flows):
                    way = f"{rail}, with {pair[pair[0] == host]},"
                    if reading.errors:
                        self.note(host, "doubts", "fabric.slow_rail", f"{way} carries nothing: {reading.errors[0]}")
                    else:
                        own = reading.figures["best_average_gbits_s"], way
                        slowest[host] = min(slowest.get(host, own), own)
        tolerance = max(self.plan.cluster.targets.under_peers, _RAILS_VARY)
        floor = among_peers((rate for rate, _ in slowest.values()), tolerance, None, "gbits_s")
        for host, (rate, way) in slowest.items():
            self.records[host]["rates"]["rail_gbits_s"] = rate
            self._note_result(
                host, lambda _: "doubts", against(floor, f"{way} carries", rate, "gbits_s", "fabric.slow_rail")
            )

    def _load_storage(self, clients: list[str]) -> None:
        """The rate is only plotted: no file system promises each client its share."""

        def read(host: str) -> None:
            answer = shared_read.step(self.collector, host, "read", self.seconds + 120, seconds=self.seconds)
            reading = fio.read(answer.get("output") or answer.get("error", ""))
            self._outputs[host]["storage"] = answer
            if reading.errors or not reading.figures["read_gbytes_s"]:
                cause = answer.get("error") or (reading.errors or ["it read nothing"])[0]
                self.note(host, "doubts" if "error" in answer else "faults", "storage.read_error", f"fio: {cause}")
            else:
                self.records[host]["rates"]["read_gbytes_s"] = reading.figures["read_gbytes_s"]

        in_parallel(read, [host for host in clients if host in self.records], None)

    def _loads(self, fleets: list[list[str]], ports: Ports, clients: list[str]) -> Iterator[Callable[[], None]]:
        yield lambda: self._watch(ports)
        yield lambda: self._load_gpus([[host for host in fleet if host in self.records] for fleet in fleets])
        yield lambda: self._load_storage(clients)
        for profile in {self.plan.hosts[host].profile for host in self.records}:
            yield partial(self._load_rails, ports, profile)

    def run(self, fleets: list[list[str]], ports: Ports, clients: list[str]) -> None:
        """Counters are compared with those from before all loads, so they also show a fault between two rounds."""
        in_parallel(lambda load: load(), self._loads(fleets, ports, clients), None)
        evidence = self.collector.gathered | counters.read(signs.AFTER, self.collector)
        for check in _COUNTERS:
            for host in set(check.parts(self.plan)).intersection(self.records):
                self._note_result(host, lambda _: "faults", check.run(self.plan, evidence, host))
        for host, record in self.records.items():
            if record["faults"] or record["doubts"]:
                record["outputs"] = self._outputs[host]

    def hottest(self) -> str:
        temperatures = [record["temperature_c"] for record in self.records.values() if record.get("temperature_c")]
        return f", GPUs at {median(temperatures):.0f} C and at most {max(temperatures)} C" if temperatures else ""
