"""The faults of the InfiniBand fabric. Most change only the simulated wiring, which the hub follows."""

from functools import partial

from rackwright.lab import fabric, home, switches
from rackwright.lab.fault import Fault, script
from rackwright.lab.netfile import Net, node_id
from rackwright.lab.stand_ins.perftest import SLOW
from rackwright.site.cables import End
from rackwright.site.rates import LinkRate

_UNIT = "rackwright-opensm@compute.service"
_FILES = "/run/rackwright-opensm-compute"


def _gpu_nodes() -> list[str]:
    return [host.name for host in home.plan().in_service() if host.role == "gpu"]


def _level(level: int) -> list[str]:
    return [switch.name for switch in home.plan().wiring.switches.values() if switch.level == level]


def _managers() -> list[str]:
    return [manager.host for manager in home.plan().managers["compute"]]


def _rail(host: str, rail: int) -> End:
    return End(host, next(name for name, port in home.plan().wiring.hosts[host].items() if port.rail == rail))


def _next(name: str, names: list[str]) -> str:
    return names[(names.index(name) + 1) % len(names)]


def _swap(net: Net, first: End, second: End) -> None:
    if first in net.links and second in net.links:
        net.swap(first, second)


def _extra(net: Net, leaf: str) -> None:
    ends = []
    for name in (leaf, _next(leaf, _level(0))):
        ends.append(next(end for port in range(net.switches[name], 0, -1) if (end := End(name, port)) not in net.links))
    net.plug(ends[0], ends[1], LinkRate(4, "hdr"))


def _slow(uplink: int, rate: LinkRate, net: Net, leaf: str) -> None:
    end = End(leaf, net.switches[leaf] - uplink)
    if end in net.links:
        net.plug(end, net.links[end][0], rate)


def _edit_live(file: str, expression: str) -> None:
    """Edit the copy that the master reads, and have it sweep."""
    script(f"sed -i '{expression}' {_FILES}/{file}; systemctl kill --signal=HUP {_UNIT}")(_managers()[0])


def _demote(host: str) -> None:
    guid = f"{fabric.as_built().guid(_rail(host, 0)) + 1:#018x}"
    _edit_live("partitions.conf", f"s/{guid}=full/{guid}=limited/")


def _restore(file: str, victim: str) -> None:
    restore = f"cp /etc/opensm/compute/{file} {_FILES}/; systemctl kill --signal=HUP {_UNIT}"
    script(f"! systemctl -q is-active {_UNIT} || {{ {restore}; }}")(_managers()[0])


def _rename(name: str, switch: str) -> None:
    switches.stand_in(switch).configure([f"hostname {name or switch}", "configuration write"])


_leaves, _spines = partial(_level, 0), partial(_level, 1)
_cabling, _subnet = partial(Fault, "infiniband"), partial(Fault, "subnet_manager")
FAULTS = {
    "cable-missing": _cabling("gpu01", "fabric.missing", victims=_gpu_nodes, wire=lambda net, v: net.pull(_rail(v, 1))),
    "cable-extra": _cabling("leaf01", "fabric.extra", victims=_leaves, wire=_extra),
    "cables-swapped": _cabling(
        "gpu03",
        "fabric.swapped",
        victims=_gpu_nodes,
        wire=lambda net, host: _swap(net, _rail(host, 0), _rail(_next(host, _gpu_nodes()), 0)),
    ),
    "wrong-rail": _cabling(
        "gpu02", "fabric.wrong_rail", victims=_gpu_nodes, wire=lambda net, v: _swap(net, _rail(v, 0), _rail(v, 1))
    ),
    "low-width": _cabling("leaf01", "fabric.width", victims=_leaves, wire=partial(_slow, 9, LinkRate(1, "hdr"))),
    "low-speed": _cabling("leaf02", "fabric.speed", victims=_leaves, wire=partial(_slow, 8, LinkRate(4, "edr"))),
    "dead-switch": _cabling("spine02", "fabric.dead_switch", victims=_spines, wire=Net.pull_all),
    "link-errors": _cabling(
        "gpu04", "fabric.errors", victims=_gpu_nodes, wire=lambda net, v: net.noisy.add(_rail(v, 1))
    ),
    "slow-rail": Fault(
        *("infiniband", "gpu03", "fabric.slow_rail", lambda host: script(f"echo {_rail(host, 1).port} >{SLOW}")(host)),
        mend=script(f"rm -f {SLOW}"),
        victims=_gpu_nodes,
    ),
    "no-standby": _subnet(
        "mgmt02",
        "fabric.no_standby",
        script(f"systemctl stop {_UNIT}"),
        script(f"systemctl start {_UNIT}"),
        victims=_managers,
    ),
    "foreign-manager": _subnet(
        "gpu04", "fabric.foreign_manager", victims=_gpu_nodes, wire=lambda n, v: n.managers.add(node_id(_rail(v, 0)))
    ),
    "routing-fallback": _subnet(
        "mgmt01",
        "fabric.routing",
        lambda host: _edit_live("roots.conf", f"1s/.*/{fabric.as_built().guid(End('leaf01', 0)):#018x}/"),
        partial(_restore, "roots.conf"),
        victims=lambda: _managers()[:1],
    ),
    "wrong-partition": _subnet(
        "gpu02", "fabric.partition", _demote, partial(_restore, "partitions.conf"), victims=_gpu_nodes
    ),
    "switch-renamed": Fault(
        *("switches", "leaf02", "switch.settings", partial(_rename, "renamed"), partial(_rename, "")),
        victims=lambda: list(home.plan().switch_addresses),
    ),
}
