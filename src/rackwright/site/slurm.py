"""The Slurm settings in cluster.yml. The docstrings here become the help text that editors show."""

import re
from typing import Annotated

from rackwright.site import fields as f
from rackwright.site.fields import OneOrMore, Section
from rackwright.site.hardware import Gpus, Profile
from rackwright.site.kubernetes import Variable

SYSTEMS = ("ubuntu-24.04", "debian-13")
"""Ubuntu 22.04's Slurm cannot use cgroup v2. Debian 12's is left out with it: the role needs 23.11 or later."""
_USABLE_MEMORY = 0.96  # Slurm refuses a node that has less than it is told, and validation allows 0.97.
Line = Annotated[str, f.matching(r"[ -~]*", "one line of plain text"), f.editors_allow({"type": "number"})]


class Slurm(Section):
    controllers: OneOrMore[f.Name] = []
    """The primary, and then its standbys: management or login nodes. By default the first two management nodes.
    For an external Slurm: the nodes on which root can run scontrol."""
    database_node: f.Name | None = None
    """The management node that runs slurmdbd and MariaDB. By default the first."""
    reserved_gib: f.Count = 8
    """Memory that jobs cannot have, beside the Storage Scale pagepool."""
    environment: dict[Variable, Line] = {}
    """Variables for every job, such as NCCL's and UCX's. A job's own value wins."""
    pyxis: bool = False
    """Install Enroot and Pyxis too, from the site's own package sources."""


def gpu_type(gpus: Gpus) -> str:
    """Return the type by which a job asks for these GPUs, such as h100."""
    words = re.findall(r"[a-z0-9]+", gpus.model.lower())
    return next((word for word in words if re.fullmatch(r"[a-z]+[0-9]+[a-z]*", word)), "_".join(words))


def job_memory_mib(hardware: Profile, reserved_gib: int) -> int:
    return int(1024 * ((hardware.memory_gib or 0) * _USABLE_MEMORY - reserved_gib))
