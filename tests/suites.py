"""The slow suites. Each starts from nothing, and leaves no lab behind."""

from dataclasses import dataclass

from rackwright.lab.faults import FAULTS
from rackwright.lab.home import CONTAINERS, MACHINES, SLURM

IN_LAB = "rackwright lab exec --"
MOLECULE = f"{IN_LAB} molecule --base-config .config/molecule/config.yml test"
LAB_TESTS = f"{IN_LAB} pytest -v --durations=10 tests/lab"
SLOW = "pytest -v --durations=10 -m full"
# The lab has no route out, so what its tests would download is fetched first.
_REPAIR = "python -m rackwright.operations.repair.package"
_DOWNLOADS = ("scripts/rwmeta --help", "python -m rackwright.adapters.images.metadata", _REPAIR)
_FAULTS, _LIFECYCLE = "tests/lab/test_faults.py", "tests/lifecycle/test_lifecycle.py"
_PARTS = 6
_CANARY, _KUBERNETES = "fault_on_the_canary", "kubernetes_is_upgraded"


@dataclass(frozen=True)
class Suite:
    summary: str
    commands: tuple[str, ...]
    site: str | None = None
    """The lab that is brought up for it."""

    def steps(self) -> list[str]:
        if not self.site:
            return ["rackwright lab down", *self.commands, "rackwright lab down"]
        downloads = _DOWNLOADS if self.site != MACHINES else (_REPAIR,)
        lab = ("rackwright lab down", *downloads, f"rackwright lab up --site {self.site}")
        return [*lab, *self.commands, "rackwright lab down"]


def _on_containers(summary: str, *names: str, only: str = "") -> Suite:
    files = " ".join(f"tests/lab/test_{name}.py" for name in names)
    return Suite(summary, (f"{IN_LAB} {SLOW} {files} -k '{only}'",), CONTAINERS)


def _each_fault(part: int) -> Suite:
    """Each fault takes a whole validation, so they are dealt out among several suites."""
    names = [name for name in FAULTS if name != "node-off"][part::_PARTS]
    tests = " ".join(f"'{_FAULTS}::test_each_fault_alone_is_named_and_nothing_else[{name}]'" for name in names)
    return Suite(f"{len(names)} of the faults, each alone", (f"{IN_LAB} {SLOW} {tests}",), CONTAINERS)


def _on_machines(summary: str, *names: str) -> Suite:
    return Suite(summary, tuple(f"{IN_LAB} {SLOW} tests/machines/test_{name}.py" for name in names), MACHINES)


def _on_slurm(summary: str, *names: str) -> Suite:
    return Suite(summary, tuple(f"{IN_LAB} {SLOW} tests/slurm/test_{name}.py" for name in names), SLURM)


def _lifecycle(summary: str, selection: str) -> Suite:
    return Suite(summary, (f"{SLOW} {_LIFECYCLE} -k '{selection}'",))


SUITES = {
    "seven-nodes": Suite("the default tests of the lab, with three management nodes", (LAB_TESTS,), CONTAINERS),
    "faults": _on_containers("several faults at once, and slow rails", "faults", only="not each_fault_alone"),
    **{f"each-fault-{part + 1}": _each_fault(part) for part in range(_PARTS)},
    "acceptance": _on_containers("slow nodes, tune, GPU drivers and alerts", "acceptance", "gpus", "monitoring"),
    "discover": _on_containers("a discovered site: its faults, and pods on an external Kubernetes", "discover"),
    "burn-in": _on_containers("a burn-in with a killed controller, its packet, and its completion", "burn_in"),
    "repair": _on_containers("faulty nodes are repaired or kept out, and idle ones tested", "repair"),
    "converge": _on_containers(
        "check mode, the lock, rollbacks and AWX", "converge", "safety", "waiting", "automation"
    ),
    "overrides": _on_containers("a site's own variables, templates and hooks", "overrides"),
    "fabric": _on_containers("subnet managers, switches and the audit", "fabric", "ibsim"),
    "storage": _on_containers("Storage Scale, MinIO and ingest", "storage", "minio", "ingest"),
    "blob-cache": _on_containers("the racks' caches, their faults and their metrics", "blob_cache"),
    "kubernetes": _on_containers("control planes, Pulumi and failover", "kubernetes", "pulumi", "failover"),
    "users": _on_containers("a user's joining, work and leaving; LDAP and OIDC", "engineer", "directory"),
    "jobs": _on_containers("the charts' jobs, and workflows as Jobs", "training", "metadata"),
    "workflows": _on_containers("a search under Kueue's preemption, and its winner in Triton", "workflows"),
    "provision": _on_containers("installations through Foreman", "provision"),
    "nodes": _on_containers("adding, replacing and retiring nodes", "nodes"),
    "recovery": _on_containers("backups, restores and the support bundle", "recovery"),
    "upgrade-driver": _on_containers("a new GPU driver, with a fault on the canary", "upgrade", only=_CANARY),
    "upgrade-kubernetes": _on_containers("a new Kubernetes, under a job and S3 requests", "upgrade", only=_KUBERNETES),
    "upgrade-hosts": _on_containers("the other rolling upgrades", "upgrade", only=f"not ({_CANARY} or {_KUBERNETES})"),
    "slurm": _on_slurm("Slurm: users' jobs, quotas, and the loss of its servers", "jobs", "failures"),
    "slurm-workflows": _on_slurm("Slurm: a user's search under preemption, and a cancelled run", "workflows"),
    "launchers": _on_slurm("a discovered Slurm cluster: the benchmarks under Slurm and over SSH", "launchers"),
    "slurm-changes": _on_slurm("Slurm: upgrades and moves under jobs", "changes"),
    "slurm-repair": _on_slurm("Slurm: faulty nodes are repaired or kept out, and idle ones tested", "repair"),
    "molecule": Suite("every role alone, on a blank node", (f"{MOLECULE} --all",), CONTAINERS),
    "benchmarks": Suite(
        "the module budget, and the times of failovers and repairs",
        tuple(f"{IN_LAB} python benchmarks/{name}.py" for name in ("converge", "failover", "api_failover", "repair")),
        CONTAINERS,
    ),
    "simulators": Suite("slow tests that need no lab", (f"{SLOW} tests/unit", f"{SLOW} tests/simulators")),
    "metadata": Suite("the metadata service under kills and large files", ("metadata/test --full",)),
    "driver-build": Suite("a DKMS build of Debian's NVIDIA driver", (f"{SLOW} tests/lifecycle/test_driver_build.py",)),
    "killed-runs": _lifecycle("killed converges and boots; cgroup v2", "killed or cgroup_v2"),
    "last-release": _lifecycle("a lab of the last release converges, with its data whole", "last_release"),
    "air-gap": _lifecycle("the lab from a bundle, with no route out", "no_route_out"),
    "wheel": _lifecycle("the lab from an installed wheel", "outside_the_checkout and wheel"),
    "git-url": _lifecycle("the lab from an install of a Git URL", "outside_the_checkout and git"),
    "debian-12": _lifecycle("virtual machines with Debian 12", "debian_12"),
    "machines-boot": _on_machines("virtual machines: the network boot, reboots and bonds", "boot", "network"),
    "machines-faults": _on_machines("virtual machines: faults of bonds, rails and GPUs", "faults"),
    "machines-slurm": _on_machines("virtual machines: a job's devices and limits under cgroup v2", "slurm"),
    "machines-repair": _on_machines("virtual machines: a hung kernel is power-cycled", "repair"),
    "machines-upgrade": _on_machines("virtual machines: from one kernel to the next", "upgrade"),
}
