"""The two halves of a remote mount: the owner's grant, and the client's definitions."""

import re
from dataclasses import dataclass

from rackwright.adapters.scale.shell import PUBLIC_KEY, TEMPORARY, Changes, ScaleError, Shell, listed
from rackwright.node.readers import gpfs_text
from rackwright.site.fields import Domain
from rackwright.site.scale import ClusterName, ScaleName

_KEY_FILE = f"{TEMPORARY}/rackwright.pub"


@dataclass(frozen=True)
class Key:
    """A cluster's public key."""

    text: str = ""
    digest: str = ""
    """Where it is known, a changed key is noticed."""
    cluster: ClusterName | None = None
    """The cluster's name as Scale has it, which may be longer than the described one."""


@dataclass(frozen=True)
class Remote:
    cluster: ClusterName
    file_system: ScaleName
    contacts: list[Domain]
    device: ScaleName


def own_key(shell: Shell) -> Key:
    for shown in gpfs_text.clusters(shell.ask("mmauth", "show", ".")):
        if not re.match(r"[A-Z]", cipher := shown.get("Cipher list", "")) or cipher == "EMPTY":
            raise ScaleError(
                f"{shown['Cluster name']} authenticates no other cluster. With all its daemons stopped, "
                "run `mmauth genkey new` and `mmauth update . -l AUTHONLY` there."
            )
        return Key(shell.read(PUBLIC_KEY), shown.get("SHA digest", ""), shown["Cluster name"])
    return Key()


def _known(shell: Shell, command: str, name: str) -> dict[str, str]:
    return next((c for c in gpfs_text.clusters(shell.ask(command, "show", "all")) if c["Cluster name"] == name), {})


def _is_new(key: Key, known: dict[str, str]) -> bool:
    return bool(key.digest) and key.digest != known.get("SHA digest")


def grant(changes: Changes, shell: Shell, client: str, key: Key, file_system: str) -> None:
    """On the owner. A grant that is there stays as its admin made it."""
    known = _known(shell, "mmauth", client)
    if not known or _is_new(key, known):
        changes.add("mmauth", "update" if known else "add", client, "-k", _KEY_FILE, file=(_KEY_FILE, key.text))
    granted = re.findall(r"^(\S+|\(all\)) +\(", known.get("File system access", ""), re.MULTILINE)
    if file_system not in granted and "(all" not in known.get("File system access", ""):
        changes.add("mmauth", "grant", client, "-f", file_system, "-a", "rw")


def define(shell: Shell, remote: Remote, key: Key, mount: str) -> Changes:
    """On the client cluster."""
    changes, known = Changes(), _known(shell, "mmremotecluster", remote.cluster)
    contacts, with_key = ("-n", ",".join(remote.contacts)), ("-k", _KEY_FILE)
    if not known:
        changes.add("mmremotecluster", "add", remote.cluster, *contacts, *with_key, file=(_KEY_FILE, key.text))
    else:
        if _is_new(key, known):
            changes.add("mmremotecluster", "update", remote.cluster, *with_key, file=(_KEY_FILE, key.text))
        if set(listed(known.get("Contact nodes", ""))) != set(remote.contacts):
            changes.add("mmremotecluster", "update", remote.cluster, *contacts)
    rows = gpfs_text.tables(shell.ask("mmremotefs", "show", "all")).get("mmremotefs:", [])
    row = next((row for row in rows if row["localName"] == remote.device), None)
    if row is None:
        source = ("-f", remote.file_system, "-C", remote.cluster)
        changes.add("mmremotefs", "add", remote.device, *source, "-T", mount, "-A", "yes")
    elif (row["remoteName"], row["clusterName"], row["mountPoint"]) != (remote.file_system, remote.cluster, mount):
        raise ScaleError(
            f"{remote.device} is {row['remoteName']} of {row['clusterName']} at {row['mountPoint']}. To change that, "
            f"drain every node, and run `mmumount {remote.device} -a` and `mmremotefs delete {remote.device}`."
        )
    elif row["automount"] != "yes":
        changes.add("mmremotefs", "update", remote.device, "-A", "yes")
    return changes
