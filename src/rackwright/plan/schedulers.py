"""What Kubernetes and Slurm both need of the plan."""

import re
from typing import Any

from rackwright.plan.core import Plan
from rackwright.site.cables import End
from rackwright.site.roster import Node


def as_name(text: str) -> str:
    """Return text that can be a label's value in Kubernetes, and a switch's name in Slurm."""
    return re.sub(r"[^A-Za-z0-9_.-]", "-", text)[:63].strip("_.-")


def leaf(plan: Plan, host: Node) -> str | None:
    """A node's leaf is that of its first rail. On a rail-optimised fabric, those that share it share all."""
    ports = plan.wiring.hosts.get(host.name, {})
    rails = [name for name, port in ports.items() if port.use == "compute"]
    return plan.wiring.peer[End(host.name, (rails or [*ports])[0])].device if ports else None


def folders(plan: Plan) -> list[dict[str, Any]]:
    """Those that jobs use. A fileset is the storage layer's, and the datasets' folder is only made."""
    cluster, scale = plan.cluster, plan.cluster.storage.scale
    filesets = {scale.owner.path(name) for name in scale.owner.filesets} if scale else set()
    wanted = [{"path": cluster.datasets_folder(), "uid": 0, "gid": 0, "mode": "0755", "enforce": False}]
    wanted += [
        {"path": cluster.team_folder(n), "uid": 0, "gid": t.gid, "mode": "2770"} for n, t in cluster.teams.items()
    ]
    return [folder for folder in wanted if folder["path"] not in filesets]


def shared_homes(plan: Plan) -> str | None:
    """Return the folder of the homes, in a site whose users get a shell."""
    cluster = plan.cluster
    has_shells = plan.has_own_slurm or any(group.role == "login" for group in cluster.groups.values())
    return f"{cluster.storage.shared.mount}/{cluster.homes_folder()}" if has_shells and cluster.storage.shared else None
