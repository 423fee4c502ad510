"""The client cluster's nodes: who joins, who leaves, and who holds the quorum."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import zip_longest

from rackwright.adapters.scale import settings
from rackwright.adapters.scale.shell import TEMPORARY, Changes, Command, ScaleError, Shell
from rackwright.site.fields import Domain
from rackwright.site.scale import ClusterName, ScaleName, SettingName, SettingValue

_NODE_FILE = f"{TEMPORARY}/rackwright.nodes"
_MOST_QUORUM_NODES = 9
_MOST_AT_CREATION = 7  # mmcrcluster takes seven or eight, by its release.


@dataclass(frozen=True)
class Member:
    host: str
    daemon_name: Domain
    admin_name: Domain
    node_class: ScaleName
    quorum: bool = False
    retired: bool = False


@dataclass(frozen=True)
class ClientCluster:
    name: ClusterName
    nodes: list[Member]
    settings: dict[SettingName, SettingValue] = field(default_factory=dict)
    classes: dict[ScaleName, dict[SettingName, SettingValue]] = field(default_factory=dict)


def _names(nodes: Collection[str]) -> str:
    return ",".join(nodes)


def _node_file(nodes: list[Member], voters: Collection[str] = ()) -> tuple[str, str]:
    """A node that joins later gets no vote until it is active, or it would only raise the quorum."""
    roles = {True: "quorum-manager", False: "nonquorum-client"}
    return _NODE_FILE, "".join(f"{n.daemon_name}:{roles[n.daemon_name in voters]}:{n.admin_name}\n" for n in nodes)


def _is_named(name: str, given: str) -> bool:
    """Whether the cluster ``name`` was created as ``given``. mmcrcluster appends a domain to a name with no dot."""
    return given in (name, name.partition(".")[0])


def _has_quorum(voters: Collection[str], active: Collection[str]) -> bool:
    return 2 * sum(name in active for name in voters) > len(voters)


def _move_quorum(changes: Changes, voters: list[str], wanted: list[str], active: set[str]) -> None:
    """Change the quorum nodes one at a time, and only if every step keeps a majority.

    New ones come before active ones leave, as far as Scale's limit on their number allows.
    """
    coming, going = [n for n in wanted if n not in voters and n in active], [n for n in voters if n not in wanted]
    going_down, going_active = [n for n in going if n not in active], [n for n in going if n in active]
    room = _MOST_QUORUM_NODES - len(voters) + len(going_down)
    swaps = [name for pair in zip_longest(going_active, coming[room:]) for name in pair if name]
    for name in going_down + coming[:room] + swaps:
        after = [*voters, name] if name in coming else [voter for voter in voters if voter != name]
        if not (_has_quorum(voters, active) and _has_quorum(after, active)):
            down = ", ".join(voter for voter in {*voters, *after} if voter not in active) or "none"
            raise ScaleError(
                f"taking {name} {'into' if name in coming else 'out of'} the quorum nodes would lose quorum, and "
                f"unmount every node. Quorum nodes that are not active: {down}. Start them, or add others first."
            )
        roles = ("--quorum", "--manager") if name in coming else ("--nonquorum", "--client")
        changes.add("mmchnode", *roles, "-N", name)
        voters = after


def _license(changes: Changes, shell: Shell, nodes: list[Member], exists: bool) -> None:
    held = {row["nodeName"]: row["designatedLicense"] for row in shell.rows("mmlslicense", "-L")} if exists else {}
    for kind, enough in (("server", ("server",)), ("client", ("server", "client"))):
        due = [n.daemon_name for n in nodes if n.quorum == (kind == "server") and held.get(n.daemon_name) not in enough]
        if due:
            changes.add("mmchlicense", kind, "--accept", "-N", _names(due))


def differences(
    shell: Shell, wanted: ClientCluster, ready: Collection[str], blank: Collection[str], leaving: Collection[str] = ()
) -> Changes:
    """``ready`` are the hosts that have the software in this run, and ``blank`` those of them with no cluster.

    A retired node may still run jobs, and is removed only if it is among ``leaving``.
    """
    changes, found = Changes(), shell.tables("mmlscluster")
    rows = {row["daemonNodeName"]: row for row in found.get("clusterNode", [])}
    exists, kept = bool(rows), [node for node in wanted.nodes if not node.retired]
    if exists and not _is_named(name := found["clusterSummary"][0]["clusterName"], wanted.name):
        raise ScaleError(f"this node is in the Scale cluster {name}. Set storage.scale.cluster to that, or remove it.")
    daemon_names = {row["adminNodeName"]: name for name, row in rows.items()}
    for node in wanted.nodes:
        if (name := daemon_names.get(node.admin_name, node.daemon_name)) != node.daemon_name:
            raise ScaleError(f"{node.host} is {name} to Scale, and cannot move to another network while it runs.")
    if strangers := sorted(rows.keys() - {node.daemon_name for node in wanted.nodes}):
        changes.warnings.append(f"Not described, and left in the cluster: {', '.join(strangers)}. Retire what is gone.")

    here = [node for node in kept if node.host in ready]
    new = [node for node in here if node.daemon_name not in rows]
    wiped = [node.daemon_name for node in here if node.daemon_name in rows and node.host in blank]
    quorum = [node.daemon_name for node in kept if node.quorum]
    voters = [name for name, row in rows.items() if "quorum" in row["designation"]]
    states = {int(row["nodeNumber"]): row["state"] for row in shell.rows("mmgetstate", "-a")} if exists else {}
    state = {name: states.get(int(row["nodeNumber"]), "unknown") for name, row in rows.items()}
    if not exists:
        voters = [node.daemon_name for node in new if node.quorum][:_MOST_AT_CREATION]
        if len(blank) < len(ready):
            raise ScaleError("some nodes are in a Scale cluster already, and no admin node in this run is. Add one.")
        if not _has_quorum(quorum, voters):
            raise ScaleError(f"the first run needs most of the quorum nodes: {', '.join(quorum)}")
        shells = ("-r", "/usr/bin/ssh", "-R", "/usr/bin/scp")
        changes.add("mmcrcluster", "-N", _NODE_FILE, "-C", wanted.name, *shells, file=_node_file(new, voters))
    elif new:
        changes.add("mmaddnode", "-N", _NODE_FILE, file=_node_file(new))
    if wiped:
        changes.add("mmsdrrestore", "-N", _names(wiped))

    members = [node for node in kept if node.daemon_name in rows or node in new]
    _license(changes, shell, members, exists)
    classes = {name: [n.daemon_name for n in members if n.node_class == name] for name in wanted.classes}
    settings.differences(changes, shell, wanted.settings, wanted.classes, classes, exists)

    running = ("active", "arbitrating")
    active = {name for name in rows if state[name] in running} | {node.daemon_name for node in here}
    if stopped := [node.daemon_name for node in here if state.get(node.daemon_name) not in running]:
        if not _has_quorum(voters, active):
            raise ScaleError(f"there is no quorum. Bring up more of {', '.join(voters)}, and include them in the run.")
        changes.commands.append(Command(("mmstartup", "-N", _names(stopped)), starts=tuple(stopped)))
    _move_quorum(changes, voters, quorum + [name for name in voters if name in strangers], active)
    retired = [node for node in wanted.nodes if node.retired and node.daemon_name in rows]
    if staying := ",".join(node.host for node in retired if node.host not in leaving):
        changes.warnings.append(
            f"Retired, and still in Storage Scale. Run playbooks/retire.yml -e retire_nodes={staying}"
        )
    if going := [node.daemon_name for node in retired if node.host in leaving]:
        if still_up := [name for name in going if name in active]:
            changes.add("mmshutdown", "-N", _names(still_up))
        changes.add("mmdelnode", "-N", _names(going))
    return changes
