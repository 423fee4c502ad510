"""All that a site asks of the cluster that owns its file system."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from rackwright.adapters.scale import filesets, policy, protocols, remote
from rackwright.adapters.scale.shell import Changes, ScaleError, Shell
from rackwright.node.readers.gpfs import Row
from rackwright.site.scale import ClusterName, Owner

_PERIODS = {"hourly": "%Y%m%d-%H", "daily": "%Y%m%d", "weekly": "%Gw%V"}


@dataclass(frozen=True)
class Request:
    owner: Owner
    client: ClusterName
    key: remote.Key | None = None
    """The client cluster's. With none, the grant is left as it is."""
    uids: list[int] = field(default_factory=list)
    secrets: Mapping[str, str] = field(default_factory=dict)
    takeover: bool = False


def _nodes(shell: Shell, owner: Owner) -> list[Row]:
    found = shell.tables("mmlscluster")
    for summary in found.get("clusterSummary", []):
        if summary["clusterName"] != owner.cluster:
            raise ScaleError(f"this is the Scale cluster {summary['clusterName']}, and not {owner.cluster}")
    return found.get("clusterNode", [])


def differences(shell: Shell, request: Request) -> Changes:
    """Whatever is refused is refused before the first command runs."""
    changes, owner = Changes(), request.owner
    nodes = _nodes(shell, owner)
    facts = {row["fieldName"]: row["data"] for row in shell.rows("mmlsfs", owner.file_system)}
    if (mount := facts.get("defaultMountPoint", owner.mount)) != owner.mount:
        raise ScaleError(f"{owner.cluster} mounts {owner.file_system} at {mount}. Give that as the owner's 'mount'.")
    if facts.get("ACLSemantics", "nfs4") != "nfs4" and any(each.nfs or each.smb for each in owner.filesets.values()):
        raise ScaleError(f"exports need NFSv4 ACLs. Have its admin run `mmchfs {owner.file_system} -k nfs4`.")
    if request.key:
        remote.grant(changes, shell, request.key.cluster or request.client, request.key, owner.file_system)
    protocols.give_role(changes, nodes, owner.gateways, "gateway", "--gateway")
    ours = filesets.differences(changes, shell, owner, request.client, request.secrets, request.takeover)
    filesets.quotas(changes, shell, owner, facts, request.uids, set(ours))
    policy.differences(changes, shell, owner, request.client, facts, request.takeover)
    protocols.differences(changes, shell, owner, nodes, ours, request.secrets.get("authentication", ""))
    return changes


def upkeep(shell: Shell, request: Request, now: datetime, migrate: bool) -> Changes:
    """Take the snapshots that are due, then drop the surplus. Only those that are named as ours count."""
    changes, owner = Changes(), request.owner
    _nodes(shell, owner)
    rows = shell.rows("mmlssnapshot", owner.file_system)
    for name, fileset in owner.filesets.items():
        for kind, period in _PERIODS.items():
            prefix, keep = f"rackwright-{kind}-", getattr(fileset.snapshots, kind)
            taken = sorted(r["directory"] for r in rows if r["fileset"] == name and r["directory"].startswith(prefix))
            if taken and not keep:
                changes.warnings.append(f"{name} keeps no {kind} snapshots any more. {len(taken)} stay until deleted.")
            elif keep:
                if (due := f"{prefix}{now.strftime(period)}") not in taken:
                    changes.add("mmcrsnapshot", owner.file_system, f"{name}:{due}")
                    taken.append(due)
                for old in taken[:-keep]:
                    changes.add("mmdelsnapshot", owner.file_system, f"{name}:{old}")
    if migrate and any(fileset.cold_after_days for fileset in owner.filesets.values()):
        if policy.installed(shell, owner).split() != policy.render(owner, request.client).split():
            raise ScaleError(f"the policy of {owner.file_system} is not the described one. Run site.yml first.")
        for mode in ("test", "yes"):
            changes.add("mmapplypolicy", owner.file_system, "-I", mode, "--qos", "maintenance")
    return changes
