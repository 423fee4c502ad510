"""Measures pairs of nodes with iperf3, in rounds."""

from math import ceil
from typing import Any

from rackwright.acceptance.checks.bandwidth import members, read_measurement
from rackwright.acceptance.checks.pairs import Measurement, next_pairs
from rackwright.acceptance.collect.collector import Collector
from rackwright.adapters.remote import in_parallel

# Before 3.16, one iperf3 process uses one core, which does not fill a fast link.
_GBITS_S_A_PROCESS = 12.5


def collect(network: str, collector: Collector) -> dict[str, Any]:
    plan = collector.plan
    seconds = plan.cluster.validation.seconds
    speed = next(net.speed_gbits_s for name, net in plan.cluster.networks.items() if name == network)
    settings = {"seconds": seconds, "processes": ceil((speed or 1) / _GBITS_S_A_PROCESS)}
    target = plan.targets.get(f"ethernet_{network}")

    def measure(pair: tuple[str, str]) -> dict[str, Any]:
        address = str(plan.hosts[pair[1]].addresses[network])

        def end(host: str) -> dict[str, Any]:
            return collector.remote.probe(
                host, "iperf", 2 * seconds + 60, serve=host == pair[1], address=address, **settings
            )

        return {"pair": pair, **in_parallel(end, pair)[pair[0]]}

    found = {host: collector.load_obstacle(host, "iperf3") or {"trials": []} for host in members(network, plan)}
    hosts = [host for host, entry in found.items() if "trials" in entry]
    measurements: list[Measurement] = []
    while pairs := next_pairs(hosts, measurements, target.value if target else 0):
        for pair, entry in in_parallel(measure, pairs, workers=None).items():
            measurements.append(read_measurement(entry))
            for host in pair:
                found[host]["trials"].append(entry)
    return {f"bandwidth-{network}/{host}": entry for host, entry in found.items()}
