"""Made-up evidence of Slurm, login nodes and mounts, and ways to spoil it."""

from sites import ROOT

from rackwright.acceptance.collect import STEPS
from rackwright.plan import slurm

SITE = (ROOT / "inventory/mixed/cluster.yml").read_text().replace("h100-[01-32]", "gpu[01-32]")


def sound(plan):
    manifest = {"format": 1, "site": "mixed", "collected": "2026-01-01", "level": "standard", "steps": list(STEPS)}
    evidence = {"manifest": manifest, "slurm": {"nodes": {}}, "slurm-accounts": {"failure": None, "missing": []}}
    for host in plan.in_service():
        mount = {"target": "/shared", "fstype": "nfs4", "options": "rw,proto=rdma", "label": None}
        evidence[f"facts/{host.name}"] = {"mounts": [mount], "failed": {}}
        evidence[f"slurm-host/{host.name}"] = {
            "controllers": {"mgmt01": True, "mgmt02": True},
            "slurmd": {"failure": None},
            "most_locked_bytes": -1,
            "user_limits": {"CPUQuotaPerSecUSec": "4s", "MemoryMax": "109951162777"},
        }
    for host in slurm.members(plan):
        state = {"states": ["IDLE"], "gres": slurm.gres(host) or "(null)", "reason": "", "by": ""}
        evidence["slurm"]["nodes"][host.name] = state
        job = {"gpus": int(host.role == "gpu"), "cpus": 2, "memory_bytes": 2**27, "locked_bytes": -1}
        evidence[f"slurm-job/{host.name}"] = {"failure": None, **job}
    return evidence


NODE, HOST, JOB = ("slurm", "nodes", "gpu01"), "slurm-host/gpu01", "slurm-job/gpu01"
DRAINED = {"states": ["IDLE", "DRAIN"], "gres": "gpu:h100:8", "reason": "Kill task failed", "by": "slurm"}
FAULTS = [
    (("slurm-host/mgmt02", "controllers", "mgmt02"), False, "slurm-controller", "mgmt02", "slurm.controller"),
    ((HOST, "controllers"), {"mgmt01": False, "mgmt02": False}, "slurm-client", "gpu01", "slurm.unreachable"),
    (("slurm-accounts", "failure"), "refused", "slurm-accounts", "mgmt01", "slurm.database"),
    (("slurm-accounts", "missing"), ["add account x"], "slurm-accounts", "mgmt01", "slurm.accounts"),
    ((HOST, "slurmd", "failure"), "refused", "slurm-node", "gpu01", "slurm.node_down"),
    ((*NODE, "states"), ["IDLE", "NOT_RESPONDING"], "slurm-node", "gpu01", "slurm.node_down"),
    ((*NODE, "states"), ["DOWN"], "slurm-node", "gpu01", "slurm.node_down"),
    (NODE, DRAINED, "slurm-node", "gpu01", "slurm.node_drained"),
    ((*NODE, "gres"), "gpu:h100:7", "slurm-node", "gpu01", "slurm.gres"),
    ((JOB, "failure"), "srun failed", "slurm-job", "gpu01", "slurm.job_failed"),
    ((JOB, "gpus"), 8, "slurm-job", "gpu01", "slurm.unconfined"),
    ((JOB, "cpus"), 224, "slurm-job", "gpu01", "slurm.unconfined"),
    ((JOB, "memory_bytes"), None, "slurm-job", "gpu01", "slurm.unconfined"),
    ((JOB, "locked_bytes"), 2**23, "slurm-job", "gpu01", "slurm.memlock"),
    (("slurm-host/login01", "user_limits", "MemoryMax"), "infinity", "login-limits", "login01", "login.limits"),
    (("facts/gpu01", "mounts", 0, "options"), "rw,proto=tcp", "mounts", "gpu01", "mounts.tcp"),
    (("facts/gpu01", "mounts", 0, "fstype"), "xfs", "mounts", "gpu01", "storage.other_mount"),
    (("facts/gpu01", "mounts"), [], "mounts", "gpu01", "storage.unmounted"),
]
