"""The faults that ``lab break`` plants. Each makes a default validation fail with one code on one part."""

import json
import time
from dataclasses import replace
from functools import partial

from rackwright.base.errors import RackwrightError, UsageError
from rackwright.base.files import write_atomically
from rackwright.lab import access, fabric, fabric_faults, home, kubernetes, network, nodes
from rackwright.lab.fault import Fault, script
from rackwright.lab.home import planted as planted
from rackwright.lab.machines import faults as machine_faults
from rackwright.lab.slurm import FAULTS as SLURM_FAULTS
from rackwright.lab.stand_ins import mstflint
from rackwright.lab.stand_ins.bmc import faults as bmc_faults
from rackwright.lab.stand_ins.gpu import faults as gpu_faults
from rackwright.lab.stand_ins.scale import faults as scale_faults
from rackwright.plan.s3 import PORT
from rackwright.site.problems import suggest
from rackwright.site.roster import Node

_SWEEP_S = 2  # For the subnet manager to route around a change.
_SWEPT = ("infiniband", "subnet_manager")
_ON_MACHINES_TOO = ("node-off", "clock-stopped", "scratch-unmounted", "ca-untrusted", "fio-missing", "bmc-password")
_CA = "/usr/local/share/ca-certificates/rackwright-site.crt"


def _shape(port: int, share: float, name: str) -> None:
    link = network.links(home.host(name))[port]
    network.in_hub(*network.shaping(link.switch_port, link.rate_gbits_s * share))


def available() -> dict[str, Fault]:
    """The faults of the site that the lab holds."""
    if home.has_machines():
        return MACHINE_FAULTS
    return FAULTS | OPTIONAL_FAULTS | (SLURM_FAULTS if home.plan().cluster.slurm else {})


FAULTS = {
    "slow-link": Fault("ethernet", "gpu02", "ethernet.slow", partial(_shape, -1, 0.25), partial(_shape, -1, 1)),
    # Pods use this link, so MPI is slow too.
    "slow-node": Fault("ethernet", "gpu03", "ethernet.slow", partial(_shape, 0, 0.25), partial(_shape, 0, 1)),
    "wrong-mtu": Fault(
        "ethernet",
        "gpu03",
        "ethernet.mtu",
        script("ip link set eth1 mtu 1500"),
        script("networkctl reconfigure eth1"),
    ),
    "node-off": Fault("base", "gpu04", "host.unreachable", lambda name: nodes.power_off(home.host(name))),
    "clock-stopped": Fault(
        "base", "gpu01", "base.clock", script("systemctl stop chrony"), script("systemctl start chrony")
    ),
    "scratch-unmounted": Fault(
        "scratch", "gpu03", "scratch.unmounted", script("umount /raid"), script("mountpoint -q /raid || mount /raid")
    ),
    "ca-untrusted": Fault(
        "ca",
        "gpu01",
        "ca.untrusted",
        script(f"! test -e {_CA} || mv {_CA} /root/; update-ca-certificates --fresh"),
        script(f"test -e {_CA} || mv /root/rackwright-site.crt {_CA}; update-ca-certificates"),
    ),
    "minio-stopped": Fault(
        "minio", "mgmt02", "minio.down", script("systemctl stop minio"), script("systemctl start minio")
    ),
    "fio-missing": Fault(
        "benchmarks",
        "gpu03",
        "benchmarks.missing",
        script("chmod a-x /usr/bin/fio"),
        script("chmod a+x /usr/bin/fio"),
    ),
    **fabric_faults.FAULTS,
    **mstflint.FAULTS,
    **gpu_faults.FAULTS,
    **scale_faults.FAULTS,
    **bmc_faults.FAULTS,
    **kubernetes.FAULTS,
}
OPTIONAL_FAULTS = {
    "gpu-ecc-lasting": gpu_faults.LASTING,
    "repair-stopped": Fault(
        *("repair", "mgmt01", "repair.down"),
        script("systemctl stop rackwright-repair"),
        script("systemctl start rackwright-repair"),
        victims=lambda: [host.name for host in home.plan().in_service() if host.role == "management"],
    ),
    "cache-stopped": Fault(
        *("blob_cache", "gpu01", "cache.down"),
        script("systemctl stop rackwright-blob-cache"),
        script("systemctl start rackwright-blob-cache"),
        victims=lambda: [host.name for host in home.plan().in_service()],
    ),
}
"""For a copy of the lab's site that has the layer repair, or a cache."""
MACHINE_FAULTS = {
    **machine_faults.FAULTS,
    **{name: replace(FAULTS[name], victim="compute01") for name in _ON_MACHINES_TOO},
}


def _remember(entries: list[tuple[str, str]]) -> None:
    write_atomically(home.FAULTS, json.dumps(entries).encode())
    nodes.wait_for(fabric.is_current, "the fabric to be rewired")


def plant(name: str, node: str | None) -> str:
    if name not in available():
        raise UsageError(f"there is no fault {name!r}. {suggest(name, available())}")
    fault = available()[name]
    victim = node or fault.victim
    if victim not in fault.possible_victims():
        raise UsageError(f"{name} does not apply to {victim!r}. Use one of: {', '.join(fault.possible_victims())}.")
    home.require_up()
    before = planted()
    if (name, victim) not in before:
        _remember([*before, (name, victim)])
        try:
            if fault.plant:
                fault.plant(victim)
        except RackwrightError:
            _remember(before)
            raise
        if fault.layer in _SWEPT:
            time.sleep(_SWEEP_S)
    return victim


def mend() -> list[tuple[str, str]]:
    """Undo the faults, the newest first, and wait until the services that run are healthy."""
    home.require_up()
    mended = planted()
    nodes.power_on(home.running_hosts())
    for index, (name, victim) in reversed(list(enumerate(mended))):
        if undo := available()[name].mend:
            undo(victim)
        _remember(mended[:index])
    nodes.wait_for_each(home.plan().in_service(), _healthy, "{} to be healthy", 300 if home.has_machines() else 90)
    nodes.wait_for_each(home.plan().in_service(), kubernetes.is_healthy, "{} to be healthy in Kubernetes", 300)
    return mended


def _healthy(host: Node) -> bool:
    tests = ["! systemctl -q is-active chrony || chronyc tracking | grep -q 'Leap status *: Normal'"]
    tests.append("! systemctl -q is-active lab-mmfsd || ! test -d /shared || mountpoint -q /shared")
    tests.append("! systemctl -q is-enabled rackwright-mounts || timeout 20 mountpoint -q /shared")
    s3 = home.plan().s3
    if s3 and host.name in s3.servers:
        url = f"https://{s3.servers[host.name]}:{PORT}/minio/health/cluster"
        ask = f"import urllib.request; urllib.request.urlopen('{url}', timeout=5)"
        tests.append(f'! systemctl -q is-active minio || python3 -c "{ask}"')
    for order, manager in enumerate(home.plan().managers.get("compute", ())):
        if manager.host == host.name:
            state = "STANDBY" if order else "MASTER"
            settled = f"sminfo --Direct 0 | grep -q SMINFO_{state} && ! iblinkinfo | grep -qE 'Init|Armed'"
            tests.append(f"! systemctl -q is-active rackwright-opensm@compute || {{ {settled}; }} || exit 1")
    return not access.on_node(host, "\n".join(tests)).returncode
