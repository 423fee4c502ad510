"""Where the lab keeps its state. There is one lab on a machine, and every clone finds it here."""

import json
import os
import subprocess
import sys
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

from rackwright.base.errors import RackwrightError, UsageError
from rackwright.base.files import write_atomically
from rackwright.base.paths import content_root
from rackwright.base.processes import Process
from rackwright.plan import Plan, make_plan
from rackwright.site import Site, load_site
from rackwright.site.problems import suggest
from rackwright.site.roster import Node

ROOT = Path("/var/lib/rackwright")
HOME = ROOT / "lab"
REPORTS = ROOT / "reports"
LOCK = Path("/run/lock/rackwright-lab")

CONTAINERS, MACHINES = "lab", "lab-machines"
"""The names of the two sites that the lab can boot."""
SMALL, SLURM = "lab-small", "lab-slurm"
"""The folders of shipped copies of the first: one with fewer nodes, and one with Slurm and routed racks."""
_SHIPPED = (CONTAINERS, SMALL, SLURM, MACHINES)

SITE = HOME / "site"
HUB = HOME / "hub"
IMAGE = HOME / "image"
MIRROR = HOME / "mirror"
IMAGES = HOME / "images"
SCALE = HOME / "scale"
SHARED = SCALE / "fs"
SSH_KEY = HOME / "id_ed25519"
VAULT_PASSWORD = HOME / "vault-password"
PASSWORDS = HOME / "passwords.json"
KUBECONFIG = HOME / "kubeconfig"
KUBE_CACHE = HOME / "kube-cache"
PROVIDER = HOME / "bin/pulumi-resource-kubernetes"
FOREMAN = HOME / "foreman.json"
FOREMAN_PEM = HOME / "foreman.pem"
BMC_PEM = HOME / "bmc.pem"
CHASSIS = HOME / "chassis.json"
FAULTS = HOME / "faults.json"


def _site_folder(chosen: str) -> Path:
    """A shipped site is recorded by its name, so that each clone reads its own copy."""
    return content_root() / "inventory" / chosen


def _chosen() -> str:
    return SITE.read_text() if os.path.exists(SITE) else CONTAINERS  # noqa: PTH110  Only root may look into HOME.


def choose(wanted: str | None) -> None:
    """Record the site that the lab boots: a shipped one's name, or the folder of an edited copy."""
    if wanted is None:
        wanted = _chosen()
    elif wanted not in _SHIPPED:
        folder = Path(wanted).resolve()
        wanted = folder.name if folder in map(_site_folder, _SHIPPED) else str(folder)
    if not _site_folder(wanted).is_dir():
        raise UsageError(f"--site: there is no folder {wanted}. Give {', '.join(_SHIPPED)}, or a copy of one.")
    described = load_site(_site_folder(wanted))
    kept_here = (Path(described.cluster.state_url), described.secrets_path)
    if described.cluster.name not in (CONTAINERS, MACHINES) or any(path.parent != HOME for path in kept_here):
        raise UsageError(
            f"--site: {wanted} is no lab's site. Copy inventory/{CONTAINERS} or inventory/{MACHINES}, "
            "and keep its name, state_url and secrets_file."
        )
    if IMAGE.is_symlink() and wanted != _chosen():
        raise UsageError(f"the lab holds the site {_chosen()}: run `rackwright lab down` first, which erases it")
    SITE.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(SITE, wanted.encode())
    site.cache_clear()
    plan.cache_clear()


@cache
def site() -> Site:
    return load_site(_site_folder(_chosen()))


def has_machines() -> bool:
    """Whether the nodes are virtual machines, and not containers."""
    return site().cluster.name == MACHINES


@cache
def plan() -> Plan:
    return make_plan(site())


def chassis() -> dict[str, str]:
    """For each node that was swapped, the node whose server it has now."""
    return dict(json.loads(CHASSIS.read_text())) if CHASSIS.exists() else {}


def host(name: str) -> Node:
    if name not in plan().hosts:
        raise UsageError(f"the lab has no node {name!r}. {suggest(name, plan().hosts)}")
    server = plan().hosts[chassis().get(name, name)]
    return replace(plan().hosts[name], mac=server.mac, bmc_mac=server.bmc_mac)


def running_hosts() -> list[Node]:
    """The nodes in service, and the ESS."""
    return [host for host in plan().hosts.values() if host.state == "active"]


def gateway() -> str:
    """The hub's address, where the mirror and Foreman are."""
    return str(plan().cluster.networks["management"].gateway)


def password(secret: str) -> str:
    """What the stand-ins take."""
    return str(json.loads(PASSWORDS.read_text())[secret])


def node_folder(name: str) -> Path:
    return HOME / "nodes" / name


def planted() -> list[tuple[str, str]]:
    """Each fault with its victim, the oldest first."""
    return [(fault, victim) for fault, victim in json.loads(FAULTS.read_text())] if FAULTS.exists() else []


def require_root() -> None:
    if os.geteuid():
        raise UsageError("the lab needs root: run this with sudo")


def require_up() -> Process:
    """Return the hub, whose network namespace is the lab's."""
    require_root()
    if hub := running(HUB):
        return hub
    raise UsageError("the lab is not up: run `rackwright lab up`")


def running(folder: Path) -> Process | None:
    """The process that ``start`` recorded in this folder, if it still runs."""
    record = folder / "process.json"
    process = Process(**json.loads(record.read_text())) if record.exists() else None
    return process if process and process.running() else None


def start(folder: Path, module: str, *arguments: str) -> None:
    """Run a module of the lab in the background, with network and mount namespaces that die with it."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "log").open("wb") as log:
        command = ["unshare", "--net", "--mount", "--propagation=slave", sys.executable, "-m", module, *arguments]
        child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd="/", start_new_session=True
        )
    write_atomically(folder / "process.json", json.dumps(asdict(Process.of(child.pid))).encode())


def run(*command: object, cwd: Path | None = None) -> str:
    """Run a command that must succeed, and return its output."""
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RackwrightError(f"`{' '.join(words)}` failed:\n{done.stdout[-2000:]}{done.stderr[-4000:]}")
    return done.stdout
