"""Node-to-node bandwidth over Ethernet."""

from dataclasses import replace
from functools import partial
from typing import Any

from rackwright.acceptance.checks.check import Check, Evidence, Result, against, failed, found, too_few
from rackwright.acceptance.checks.pairs import Measurement, cleared
from rackwright.node.readers import iperf3
from rackwright.plan import Plan


def read_measurement(entry: dict[str, Any]) -> Measurement:
    """``entry`` has the pair, and iperf3's output for each direction or an error."""
    pair = (entry["pair"][0], entry["pair"][1])
    readings = [iperf3.read(text) for text in entry.get("outputs", [])]
    if errors := [entry["error"]] if "error" in entry else [error for r in readings for error in r.errors]:
        return Measurement(pair, 0, errors[0])
    if len(readings) != 2:
        return Measurement(pair, 0, "iperf3 did not run in both directions")
    return Measurement(pair, min(reading.figures["rate_gbits_s"] for reading in readings))


def members(network: str, plan: Plan) -> list[str]:
    hosts = [host.name for host in plan.in_service() if network in host.addresses]
    return hosts if len(hosts) > 1 else []


def judge(network: str, plan: Plan, evidence: Evidence, host: str) -> Result:
    found(evidence, f"facts/{host}")
    measurements = [read_measurement(entry) for entry in found(evidence, f"bandwidth-{network}/{host}")["trials"]]
    if not measurements:
        raise too_few(evidence, f"no other node on the {network} network could be measured against", "iperf3")
    result = _verdict(network, plan, evidence, host, measurements)
    return replace(result, pairs=tuple((*measurement.pair, measurement.rate) for measurement in measurements))


def _verdict(network: str, plan: Plan, evidence: Evidence, host: str, measurements: list[Measurement]) -> Result:
    target = plan.targets.get(f"ethernet_{network}")
    floor = target.value if target else 0
    best = max(measurements, key=lambda measurement: measurement.rate)
    partners = sorted({measurement.partner(host) for measurement in measurements})
    if host in cleared(measurements, floor):
        return against(target, f"the {network} link carries", best.rate, "gbits_s", "ethernet.slow")

    theirs = [
        read_measurement(entry)
        for name in partners
        for entry in found(evidence, f"bandwidth-{network}/{name}")["trials"]
    ]
    singled_out = bool(cleared(theirs, floor) & set(partners))
    if best.error:
        result = failed("ethernet.no_traffic", f"no {network} traffic passes with {', '.join(partners)}: {best.error}")
    else:
        what = f"the {network} link, tried with {', '.join(partners)}, carries at best"
        result = against(target, what, best.rate, "gbits_s", "ethernet.slow")
    return result if singled_out else replace(result, code="ethernet.network_slow")


CHECKS = [
    Check(
        f"bandwidth-{network}",
        ("ethernet", "benchmarks"),
        (f"bandwidth-{network}",),
        partial(members, network),
        partial(judge, network),
    )
    for network in ("management", "data")
]
