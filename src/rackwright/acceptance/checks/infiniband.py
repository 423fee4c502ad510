"""Are the hosts' adapters and the switches set up as described?"""

from rackwright.acceptance.checks.cabling import audit_of
from rackwright.acceptance.checks.check import (
    Check,
    Evidence,
    Result,
    fact,
    failed,
    found,
    is_older,
    on_each_host,
    passed,
    shaped,
)
from rackwright.acceptance.checks.ethernet import link_with
from rackwright.acceptance.checks.shapes import Texts
from rackwright.plan import Plan
from rackwright.plan.fabric_variables import adapter_ports, ipoib_address
from rackwright.site.roster import Node


def adapters(plan: Plan, evidence: Evidence, host: Node) -> Result:
    present = fact(evidence, host.name, "hcas")
    for name, planned in adapter_ports(plan, host).items():
        port = present.get(name)
        if port is None:
            return failed(
                "host.hca", f"has no adapter for {name}" + (f" at {planned.get('pci')}" if "pci" in planned else "")
            )
        if port["link_layer"] != "InfiniBand":
            return failed("infiniband.ethernet_mode", f"{port['device']} at {port['pci']} runs {port['link_layer']}")
        # With a plan, the cabling check says which cable it is.
        if not (port["up"] is True or plan.wiring.cables):
            return failed("fabric.missing", f"{port['device']} has no link")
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
    on_each_host("adapters", adapters, "infiniband"),
    Check("switch-settings", ("switches",), ("switches",), lambda plan: list(plan.switch_addresses), switch_settings),
]
