"""The plan as JSON. These field names are a public format."""

from dataclasses import asdict
from typing import Any

from rackwright.plan.core import Plan
from rackwright.plan.names import fqdn
from rackwright.plan.requests import network_requests
from rackwright.site.fabric import LEVELS, fit, groups_in_order
from rackwright.site.quotas import Pools
from rackwright.site.roster import Node


def host_json(plan: Plan, host: Node) -> dict[str, Any]:
    return {
        "name": host.name,
        "fqdn": fqdn(plan.cluster, host.name),
        "group": host.group,
        "role": host.role,
        "profile": host.profile,
        "state": host.state,
        "scheduler": host.scheduler,
        "rack": host.rack,
        "addresses": {network: str(address) for network, address in host.addresses.items()},
        "rails": [str(address.ip) for address in host.rails],
        "pod_subnet": str(host.pod_subnet) if host.pod_subnet else None,
        "mac": host.mac,
        "bmc_mac": host.bmc_mac,
        "serial": host.serial,
    }


def _wiring_json(plan: Plan) -> dict[str, Any]:
    wiring = plan.wiring
    return {
        "fabrics": [
            {"name": name, **counts, "subnet_managers": [manager.host for manager in plan.managers[name]]}
            for name, counts in wiring.counts().items()
        ],
        "switches": [
            {"name": s.name, "fabric": s.fabric, "level": LEVELS[s.level], "rail": s.rail, "split_ports": s.split_ports}
            for s in wiring.switches.values()
        ],
        "cables": [
            {
                "from": a.device,
                "from_port": a.port,
                "to": b.device,
                "to_port": b.port,
                "speed": str(rate),
                "fabric": name,
            }
            for a, b, rate, name in wiring.cables
        ],
    }


def _quotas_json(plan: Plan) -> list[dict[str, Any]]:
    pools = Pools(plan.hosts.values())
    return [
        {"team": team, **pool._asdict(), "gpus": own[pool], "borrow_gpus": None if borrowed is None else borrowed[pool]}
        for team, (own, borrowed) in pools.deal(plan.cluster.teams).items()
        for pool in pools.totals
    ]


def plan_json(plan: Plan) -> dict[str, Any]:
    cluster = plan.cluster
    fabric = None
    if cluster.fabric and not plan.site.cable_list:
        size = fit(cluster.fabric, [(cluster.hardware(g), g.capacity) for g in groups_in_order(cluster).values()])
        fabric = {**cluster.fabric.model_dump(), **asdict(size)}
    return {
        "format": 1,
        "site": cluster.name,
        "layers": cluster.layers.model_dump(),
        "versions": cluster.versions.model_dump(exclude_none=True),
        "networks": {name: network.model_dump(mode="json") for name, network in cluster.networks.items()},
        "hosts": [host_json(plan, host) for host in plan.hosts.values()],
        "fabric": fabric,
        **_wiring_json(plan),
        "s3": plan.s3 and {"endpoint": plan.s3.endpoint, "servers": [*plan.s3.servers], "buckets": [*plan.s3.buckets]},
        "targets": [
            {"name": name, f"target_{target.unit}": target.value, "source": target.source}
            | ({f"expected_{target.unit}": target.expected} if target.expected else {})
            for name, target in plan.targets.items()
        ],
        "quotas": _quotas_json(plan) if plan.deploys or plan.has_own_slurm else [],
        "network_team": network_requests(plan),
    }
