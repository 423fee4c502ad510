#!/usr/bin/python
"""What a supplier asks for about one node. It changes nothing."""

import shlex
import shutil
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import kubeadm_files as given
from ..module_utils import pending
from ..module_utils.node import RefusalError, run

DOCUMENTATION = """
module: support_files
short_description: Return a node's versions, devices and services' logs as C(files)
description:
  - It reads no settings file, no command line, no pod's log and not the log of sudo, since those may hold secrets.
options:
  hours: {description: How far back the logs go., type: int, required: true}
"""
EXAMPLES = """
- name: Gather the logs of a day
  rackwright.cluster.support_files:
    hours: 24
  register: gathered
"""

ARGUMENTS = {"hours": {"type": "int", "required": True}}

_MOST_CHARACTERS = 2**20
_SCALE = "/usr/lpp/mmfs/bin"
_COMMANDS = {
    "kernel-version": "uname -a",
    "packages": "dpkg-query --show",
    "failed-units": "systemctl --failed --no-pager",
    "addresses": "ip -details address",
    "routes": "ip route",
    "drives": "lsblk --output=NAME,SIZE,MODEL,SERIAL,FSTYPE,MOUNTPOINT",
    "memory": "free --human",
    "clock": "chronyc tracking",
    "pci": "lspci -vvnn",
    "infiniband": "ibstat",
    "gpus": "nvidia-smi -q -x",
    "gpu-topology": "nvidia-smi topo -m",
    "scale-state": f"{_SCALE}/mmgetstate",
    "scale-health": f"{_SCALE}/mmhealth node show",
    "scale-log": "tail --lines=5000 /var/adm/ras/mmfs.log.latest",
}
_UNITS = (
    "rackwright-*",
    "nvidia-*",
    "gpfs",
    "minio*",
    "containerd",
    "kubelet",
    "keepalived",
    "bird",
    "patroni*",
    "prometheus*",
)


def _output(words: list[str]) -> str:
    try:
        done = run(words, check=False, timeout=60)
    except (RefusalError, UnicodeError) as error:
        return f"{error}\n"
    text: str = done.stdout + done.stderr + (f"\n(exit status {done.returncode})\n" if done.returncode else "")
    # It is cut at a line's end, since half a secret would not be recognised.
    return text if len(text) <= _MOST_CHARACTERS else "(cut)\n" + text[-_MOST_CHARACTERS:].partition("\n")[2]


def findings(hours: int) -> dict[str, Any]:
    journal = ["journalctl", "--no-pager", "--utc", "--output=short-iso", f"--since=-{hours}h", "--lines=20000"]
    commands = {name: shlex.split(line) for name, line in _COMMANDS.items()}
    commands["log-kernel"] = [*journal, "_TRANSPORT=kernel"]
    commands |= {f"log-{unit.rstrip('-*')}": [*journal, f"--unit={unit}"] for unit in _UNITS}
    if given.ADMIN.exists():
        commands["kubernetes"] = ["kubectl", *given.OWN_API, "get", "nodes,pods", "--all-namespaces", "--output=wide"]
    found = {name: _output(words) for name, words in commands.items() if shutil.which(words[0])}
    found["system"] = Path("/etc/os-release").read_text()
    return found | {"pending": "".join(f"{pending.describe(entry)}\n" for entry in pending.outstanding())}


if __name__ == "__main__":
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    module.exit_json(changed=False, files=findings(module.params["hours"]))
