"""Are the hosts' adapters and the switches set up as described?"""

from collections import Counter

from rackwright.acceptance.checks.cabling import audit_of
from rackwright.acceptance.checks.check import (
    Check,
    Evidence,
    Result,
    fact,
    failed,
    found,
    is_older,
    once,
    passed,
    shaped,
)
from rackwright.acceptance.checks.ethernet import link_with
from rackwright.acceptance.checks.shapes import Texts
from rackwright.plan import Plan
from rackwright.plan.fabric_variables import adapter_ports, ipoib_address


@once
def _uncabled(plan: Plan, _: None) -> dict[str, list[str]]:
    """Return the ports with no cable in the list, of those that have one on at least half the nodes of the profile."""
    hosts = plan.in_service() if plan.site.cable_list and plan.mode("infiniband") == "external" else []
    like = Counter(host.profile for host in hosts)
    cabled = Counter((host.profile, port) for host in hosts for port in plan.wiring.hosts.get(host.name, ()))
    bare = {
        host.name: [
            port
            for port in host.hardware.fabric_ports()
            if port not in plan.wiring.hosts.get(host.name, ()) and 2 * cabled[host.profile, port] >= like[host.profile]
        ]
        for host in hosts
    }
    return {name: ports for name, ports in bare.items() if ports}


def _with_adapters(plan: Plan) -> list[str]:
    return [h.name for h in plan.in_service() if plan.covers("infiniband", h) or h.name in _uncabled(plan, None)]


def adapters(plan: Plan, evidence: Evidence, name: str) -> Result:
    host, present = plan.hosts[name], fact(evidence, name, "hcas")
    for wanted, planned in adapter_ports(plan, host).items():
        port = present.get(wanted)
        if port is None:
            return failed(
                "host.hca", f"has no adapter for {wanted}" + (f" at {planned.get('pci')}" if "pci" in planned else "")
            )
        if port["link_layer"] != "InfiniBand":
            return failed("infiniband.ethernet_mode", f"{port['device']} at {port['pci']} runs {port['link_layer']}")
        # With a plan, the cabling check says which cable it is.
        if not (port["up"] is True or plan.wiring.cables):
            return failed("fabric.missing", f"{port['device']} has no link")
    # A discovery finds no cable on a port that is down, though the node's like have one.
    if bare := _uncabled(plan, None).get(host.name):
        return failed("fabric.uncabled", f"the cable list has no cable for {', '.join(bare)}, which its like have")
    if (address := ipoib_address(plan, host)) and not link_with(fact(evidence, host.name, "links"), address):
        return failed("infiniband.ipoib", f"lacks the IPoIB address {address}")
    runs_jobs = any(hca.use == "compute" for hca in host.hardware.hcas)
    if runs_jobs and not is_older(evidence) and (lines := fact(evidence, host.name, "no_rdma")):
        return failed("fabric.not_used", f"programs cannot use the adapters with {' and '.join(lines)}")
    # A site that sets up its own hosts may choose its ports in each job.
    if plan.mode("infiniband") == "managed" and (stale := fact(evidence, host.name, "stale_hca_settings")):
        return failed("infiniband.settings", f"{' and '.join(stale)} must name exactly the compute ports")
    return passed(f"has {len(present)} InfiniBand ports" + (f" and {address}" if address else ""))


def switch_settings(plan: Plan, evidence: Evidence, name: str) -> Result:
    if "error" in evidence.get(f"switches/{name}", {}):
        for finding in audit_of(plan, evidence).cabling:
            if finding.part == name and finding.code == "fabric.dead_switch":
                return failed(finding.code, finding.message)
    drift = shaped(found(evidence, f"switches/{name}")["drift"], Texts, "its settings")
    return failed("switch.settings", "; ".join(drift)) if drift else passed("has its settings")


CHECKS = [
    Check("adapters", ("infiniband",), (), _with_adapters, adapters),
    Check("switch-settings", ("switches",), ("switches",), lambda plan: list(plan.switch_addresses), switch_settings),
]
