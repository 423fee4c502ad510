"""The prolog, which keeps a job off a node with a failed GPU, and the epilog, which clears what a job has left."""

import grp
import os
import pwd
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible_collections.rackwright.cluster.plugins.module_utils import slurm

from rackwright.base.files import exclusively
from rackwright.base.waiting import polls
from rackwright.node.watchers import watch

RUNNING = Path("/run/rackwright-slurm")
"""A folder for each user, with a file for each of their jobs on this node."""
_TEMPORARY = ("/tmp", "/var/tmp", "/dev/shm")
_NOBODY = 65534
_WHILE_JOINING, _JOINING_S = {"gpu.fabric_manager", "gpu.fabric_health"}, 300
"""What sound GPUs show while they join the NVLink fabric after a boot, and how long monitoring waits for that."""


def faults(settings: dict[str, Any]) -> list[str]:
    """Return the fault codes for which no job may start here."""
    mounted = {line.split()[1] for line in Path("/proc/self/mounts").read_text().splitlines()}
    codes = [] if mounted.issuperset(settings["mounts"]) else ["storage.unmounted"]
    if settings["checks_gpus"] and (count := settings["node"]["gpus"]):
        codes += sorted({f"gpu.{kind}" for kind, _ in watch.present_faults(count) if kind not in watch.MILD})
    return codes


def prolog(settings: dict[str, Any]) -> str | None:
    """If it fails, Slurm drains the node and starts the job elsewhere."""
    folder = RUNNING / os.environ["SLURM_JOB_UID"]
    with exclusively(folder.with_suffix(".lock")):
        folder.mkdir(exist_ok=True)
        (folder / os.environ["SLURM_JOB_ID"]).touch()
    for _ in polls(_JOINING_S, every=5):
        if not (found := faults(settings)):
            return None
        if not _WHILE_JOINING.issuperset(found):
            break
    codes = ",".join(found)
    with suppress(slurm.SlurmError):  # Its own reason would only be "Prolog error".
        slurm.drain([os.environ["SLURMD_NODENAME"]], slurm.FAULT + codes)
    return codes


def _has_other_work(uid: int, admins: list[str]) -> bool:
    """Whether the user can have processes and files here that are no job's."""
    with suppress(KeyError):
        user = pwd.getpwuid(uid)
        if user.pw_name in admins or grp.getgrnam("sudo").gr_gid in os.getgrouplist(user.pw_name, user.pw_gid):
            return True
    return uid < 1000 or uid == _NOBODY


def epilog(settings: dict[str, Any]) -> None:
    """After a user's last job here, end their processes, and remove their shared memory and temporary files."""
    uid = int(os.environ["SLURM_JOB_UID"])
    folder = RUNNING / str(uid)
    with exclusively(folder.with_suffix(".lock")):
        (folder / os.environ["SLURM_JOB_ID"]).unlink(missing_ok=True)
        if any(folder.glob("*")) or _has_other_work(uid, settings["admins"]):
            return
        subprocess.run(["pkill", "--signal=KILL", f"--uid={uid}"], check=False)
        # As the user, so that nothing that they have laid out can make root delete what is not theirs.
        own = ("-xdev", "-mindepth", "1", "-uid", str(uid))
        for command in (
            ["find", *_TEMPORARY, *own, "-type", "d", "-exec", "chmod", "u+rwx", "{}", ";"],
            ["find", *_TEMPORARY, *own, "-delete"],
            ["ipcrm", "--all"],
        ):
            subprocess.run(command, user=uid, group=_NOBODY, extra_groups=[], cwd="/", capture_output=True, check=False)
