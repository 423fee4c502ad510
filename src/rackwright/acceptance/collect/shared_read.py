"""Has the clients read the shared file system: a few at a time, and then all at once."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import ceil
from typing import Any

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Evidence
from rackwright.acceptance.checks.mounts import other_than_shared
from rackwright.acceptance.checks.storage import usual_rate
from rackwright.acceptance.collect.collector import Collector
from rackwright.adapters.remote import common_start, in_parallel
from rackwright.plan import Plan
from rackwright.plan.targets import storage_supply

_MOST_BATCHES = 16
_SLOWEST_MIB_S = 5
"""Making the files may take as long as this rate allows."""


def batches(plan: Plan, hosts: list[str]) -> list[list[str]]:
    """As many clients at a time as the storage servers can keep at their full rate, where the description says."""
    link = max((plan.hosts[host].hardware.storage_gbytes_s() for host in hosts), default=0)
    supply = storage_supply(plan.hosts.values())
    size = max(1, int(supply / link) if supply and link else ceil(len(hosts) / _MOST_BATCHES))
    return [hosts[first : first + size] for first in range(0, len(hosts), size)]


def _suspects(plan: Plan, evidence: Evidence, hosts: list[str]) -> list[str]:
    checks = (CHECKS["client-alone"], CHECKS["read-latency"])
    return [host for host in hosts if any(check.run(plan, evidence, host).code for check in checks)]


def _fastest_peers(plan: Plan, evidence: Evidence, hosts: list[str], suspects: list[str]) -> set[str]:
    """Choose, for each suspect, one of the fastest clients of its profile. Their rates are what it is held to."""
    by_rate = sorted(set(hosts) - set(suspects), key=lambda host: (-usual_rate(evidence, host), host))
    return {
        peer
        for profile, count in Counter(plan.hosts[host].profile for host in suspects).items()
        for peer in [host for host in by_rate if plan.hosts[host].profile == profile][:count]
    }


def step(collector: Collector, host: str, name: str, limit_s: int, **more: float) -> dict[str, Any]:
    shared, sizes = collector.plan.cluster.storage.shared, collector.plan.cluster.validation
    assert shared
    settings = {"mount": shared.mount, **sizes.model_dump(include={"seconds", "file_mib", "readers"})}
    return collector.remote.probe(host, "shared_read", limit_s, step=name, host=host, **(settings | more))


def _obstacle(collector: Collector, host: str) -> dict[str, Any] | None:
    shared = collector.plan.cluster.storage.shared
    assert shared
    # On a bare mount point the test would fill the system's disk, and measure it.
    mounted = any(mount["target"] == shared.mount for mount in collector.facts[host].get("mounts", []))
    unmounted = None if mounted else {"error": f"{shared.mount} is not mounted", "code": "storage.unmounted"}
    other = other_than_shared(collector.plan, collector.gathered, collector.plan.hosts[host])
    wrong = {"error": other, "code": "storage.other_mount"} if other else None
    return collector.load_obstacle(host, "fio") or unmounted or wrong


@contextmanager
def files(collector: Collector, hosts: Iterable[str]) -> Iterator[dict[str, Any]]:
    """Have the clients make their files, and remove them afterwards. One that has none comes with its ``error``."""
    sizes, found = collector.plan.cluster.validation, {host: _obstacle(collector, host) for host in hosts}
    clients, limit_s = [h for h in found if not found[h]], 60 + sizes.readers * sizes.file_mib // _SLOWEST_MIB_S
    try:
        yield found | in_parallel(lambda host: step(collector, host, "prepare", limit_s), clients)
    finally:
        in_parallel(lambda host: step(collector, host, "clean", 120), clients)


def collect(collector: Collector) -> dict[str, Any]:
    plan, limit_s = collector.plan, collector.plan.cluster.validation.seconds + 120

    def read_alone(hosts: list[str]) -> Evidence:
        for batch in batches(plan, hosts):
            for host, answer in in_parallel(lambda h: step(collector, h, "alone", limit_s), batch, None).items():
                found[host].setdefault("alone", []).append(answer.get("output") or answer["error"])
        return collector.gathered | {f"shared-read/{host}": entry for host, entry in found.items()}

    with files(collector, collector.facts) as found:
        ready = [host for host in found if "error" not in found[host]]
        start_at = common_start(len(ready))
        found.update(in_parallel(lambda host: step(collector, host, "read", limit_s, start_at=start_at), ready, None))
        gpu_nodes = [host for host in ready if "output" in found[host] and plan.hosts[host].role == "gpu"]
        evidence = read_alone(gpu_nodes)
        peers = _fastest_peers(plan, evidence, gpu_nodes, _suspects(plan, evidence, gpu_nodes))
        for _ in range(2):
            evidence = read_alone(sorted({*peers, *_suspects(plan, evidence, gpu_nodes)}))
    return {f"shared-read/{host}": entry for host, entry in found.items()}
