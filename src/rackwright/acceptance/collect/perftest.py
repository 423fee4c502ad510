"""Runs perftest between pairs of nodes, in the rounds that a search asks for."""

from collections.abc import Mapping
from typing import Any

from rackwright.acceptance.checks.rails import figures
from rackwright.acceptance.collect.collector import Collector
from rackwright.adapters.remote import in_parallel
from rackwright.fabric.culprits import Search
from rackwright.fabric.routes import Flow, Pair
from rackwright.plan import Plan
from rackwright.plan.gpu_variables import mig_layout
from rackwright.site.cables import End

_LEAST_SECONDS = 4  # perftest leaves out the first and the last quarter, in whole seconds.


def message_bytes(plan: Plan) -> int:
    """Slow links get smaller messages, so that enough of them finish in time."""
    return 2**20 if plan.targets["rail"].value >= 1 else 2**16


class Load:
    """The load on some hosts' compute ports. Each port has ``device``, ``port``, and for RoCE its ``options``."""

    def __init__(self, collector: Collector, ports: Mapping[End, dict[str, Any]]) -> None:
        self.collector, self.plan, self.ports = collector, collector.plan, ports
        self.memory = in_parallel(self._memory, dict.fromkeys(end.device for end in ports))

    def _memory(self, name: str) -> dict[str, Any]:
        host = self.plan.hosts[name]
        if not host.hardware.gpus or self.plan.cluster.gpu.gpudirect == "none":
            return {"obstacle": "there is no GPU with GPUDirect"}
        if mig_layout(self.plan, host):
            return {"obstacle": "MIG splits the GPUs"}
        devices = [port["device"] for end, port in self.ports.items() if end.device == name]
        answer = self.collector.remote.probe(name, "gpudirect", 60, devices=devices)
        return {"obstacle": answer["error"]} if "error" in answer else answer

    def summary(self) -> dict[str, Any]:
        """The part of the evidence that says which memory each host is loaded from."""
        return {
            "gpu_memory": [host for host, way in self.memory.items() if "options" in way],
            "host_memory": {host: way["obstacle"] for host, way in self.memory.items() if "obstacle" in way},
        }

    def _job(self, host: str, flow: Flow, timed: bool) -> dict[str, Any]:
        source, target = flow
        port = self.ports[source if source.device == host else target]
        return {
            "device": port["device"],
            "port": port["port"],
            "options": port.get("options", []),
            "memory": self.memory[host].get("options", {}).get(port["device"], []),
            "server": str(self.plan.hosts[target.device].addresses["management"]) if source.device == host else None,
            "timed": timed,
        }

    def _together(self, pair: Pair, flows: list[Flow], seconds: int, timed: bool) -> list[dict[str, Any]]:
        # Slow links get fewer timed writes, so that they finish in time.
        size, writes = message_bytes(self.plan), 10_000 if self.plan.targets["rail_latency"].value <= 100 else 1000

        def end(host: str) -> dict[str, Any]:
            jobs = [self._job(host, flow, timed and flow[0].device == pair[0]) for flow in flows]
            return self.collector.remote.probe(
                host, "perftest", seconds + 150, jobs=jobs, seconds=seconds, size=size, writes=writes
            )

        answers, entries = in_parallel(end, pair), []
        for number, (source, target) in enumerate(flows):
            answer = answers[source.device]
            tools = ["ib_write_bw", "ib_write_lat"] if timed and source.device == pair[0] else ["ib_write_bw"]
            failure = dict.fromkeys(tools, f"Unable to run: {answer.get('error')}")
            entries.append(
                {"from": source, "to": target} | (failure if "error" in answer else answer["outputs"][number])
            )
        return entries

    def _measure(self, pair: Pair, flows: list[Flow], timed: bool) -> list[dict[str, Any]]:
        """From host memory the rails take turns: on a DGX A100 or DGX-2, two adapters share one link to the CPU."""
        seconds = self.plan.cluster.validation.seconds
        if all("options" in self.memory[host] for host in pair):
            return self._together(pair, flows, seconds, timed)
        rails: dict[frozenset[End], list[Flow]] = {}
        for flow in flows:
            rails.setdefault(frozenset(flow), []).append(flow)
        each = max(seconds // len(rails), min(seconds, _LEAST_SECONDS))
        return [entry for both_ways in rails.values() for entry in self._together(pair, both_ways, each, timed)]

    def run(self, search: Search, timed_rounds: int) -> dict[str, Any]:
        """Return the evidence of a whole search. Its first rounds measure latency too, as does a port's first flow."""
        rounds: list[list[dict[str, Any]]] = []
        timed: set[End] = set()

        def measure(pair: Pair) -> list[dict[str, Any]]:
            flows = search.routes.flows(pair)
            ports = {end for flow in flows if flow[0].device == pair[0] for end in flow}
            is_timed = len(rounds) < timed_rounds or not ports <= timed
            timed.update(ports)  # The pairs of a round share no port.
            return self._measure(pair, flows, is_timed)

        while pairs := search.next_pairs():
            measured = in_parallel(measure, pairs, workers=None)
            rounds.append([entry for entries in measured.values() for entry in entries])
            search.record(figures(rounds[-1], "ib_write_bw", "best_average_gbits_s"))
        return {"hosts": list(search.routes.rails), "rounds": rounds, **self.summary()}
