#!/usr/bin/python
"""A node's membership of Slurm."""

import grp
import os
import pwd
import re
from pathlib import Path
from typing import Any

from ..module_utils import apt, files
from ..module_utils.node import RefusalError, Work, main, run
from ..module_utils.versions import numbers

DOCUMENTATION = """
module: slurm_node
short_description: Ready a node for Slurm, or take it out
description:
  - C(prepare) returns the C(version) that is installed, the node's C(memory_mib), and whether it is a C(member).
  - On a node that runs jobs, it has sshd's PAM stack include /etc/pam.d/rackwright-slurm, which the role writes.
options:
  step: {description: What to do., type: str, required: true, choices: [prepare, leave]}
  runs_jobs: {description: The node is to run slurmd., type: bool, default: false}
  admins: {description: Those who may log in with no job., type: list, elements: str, default: []}
"""
EXAMPLES = """
- name: Take this node out of Slurm
  rackwright.cluster.slurm_node:
    step: leave
"""

ARGUMENTS = {
    "step": {"type": "str", "required": True, "choices": ["prepare", "leave"]},
    "runs_jobs": {"type": "bool", "default": False},
    "admins": {"type": "list", "elements": "str", "default": []},
}
JOINED = Path("/etc/rackwright/slurm/joined")
SSHD = Path("/etc/pam.d/sshd")
STACK = Path("/etc/pam.d/rackwright-slurm")
_USUAL = "@include common-session"
_OURS = f"@include {STACK.name}"
_PLAIN = files.File(f"{_USUAL}\n".encode())


def with_our_stack(text: str) -> str:
    """Return sshd's PAM file with our stack in place of the usual session, whose pam_systemd would leave the job."""
    changed, count = re.subn(rf"^(?:{_USUAL}|{_OURS})[ \t]*$", _OURS, text, flags=re.MULTILINE)
    if count != 1:
        raise RefusalError(f"{SSHD} must have the line '{_USUAL}' once, as the distribution's has.")
    return changed


def _refuse_lock_out(admins: list[str]) -> None:
    operator = pwd.getpwnam(os.environ.get("SUDO_USER", "root"))
    in_sudo = grp.getgrnam("sudo").gr_gid in os.getgrouplist(operator.pw_name, operator.pw_gid)
    if not (operator.pw_uid < 1000 or in_sudo or operator.pw_name in admins):
        raise RefusalError(f"{operator.pw_name}, who runs this converge, would need a job to log in. Set ssh_user.")


def prepare(params: dict[str, Any], work: Work) -> None:
    package = apt.installed().get("slurm-client")
    work.results.update(member=JOINED.exists(), version=list(numbers(package.version)[:2]) if package else [])
    work.results["memory_mib"] = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**20
    if not params["runs_jobs"]:
        return
    _refuse_lock_out(params["admins"])
    if not STACK.exists():
        files.ensure(work, STACK, _PLAIN)
    files.ensure(work, SSHD, files.File(with_our_stack(SSHD.read_text()).encode()))


def leave(params: dict[str, Any], work: Work) -> None:
    if JOINED.exists() and work.change("Slurm", "joined", ""):
        run(["systemctl", "disable", "--now", "slurmd.service"])
        files.write(STACK, _PLAIN)
        for path in (Path("/etc/cron.allow"), Path("/etc/at.allow"), JOINED):
            path.unlink(missing_ok=True)


def converge(params: dict[str, Any], work: Work) -> None:
    {"prepare": prepare, "leave": leave}[params["step"]](params, work)


if __name__ == "__main__":
    main(ARGUMENTS, converge)
