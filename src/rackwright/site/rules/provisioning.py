"""Rules about BMCs, and about what Foreman needs to install a node."""

from collections.abc import Iterator

from rackwright.site.problems import Place, Problem, suggest
from rackwright.site.provisioning import UBUNTU_RELEASES
from rackwright.site.rules.subject import Subject


def _unknown_groups(subject: Subject, place: Place, names: list[str]) -> Iterator[Problem]:
    for name in names:
        if name not in subject.cluster.groups and not subject.written("groups", name):
            yield subject.problem((*place, name), f"unknown group '{name}'", suggest(name, subject.cluster.groups))


def bmcs(subject: Subject) -> Iterator[Problem]:
    cluster = subject.cluster
    if (cluster.layers.bmc == "managed" or cluster.foreman) and not subject.written("networks", "bmc"):
        yield subject.problem(("layers", "bmc"), "the BMCs have no network", "Add 'bmc' under 'networks'.")
    yield from _unknown_groups(subject, ("bmc", "users"), list(cluster.bmc.users))
    yield from _unknown_groups(subject, ("bmc", "firmware"), list(cluster.bmc.firmware))
    for group, versions in cluster.bmc.firmware.items() if cluster.bmc.protocol == "ipmi" else ():
        for name in (name for name in versions if name.lower() != "bmc"):
            message = f"IPMI cannot tell the version of {name}"
            yield subject.problem(("bmc", "firmware", group, name), message, "Declare only 'BMC', or use redfish.")


def server(subject: Subject) -> Iterator[Problem]:
    cluster, foreman = subject.cluster, subject.cluster.foreman
    if foreman and subject.written("foreman", "server") == subject.written("foreman", "url"):
        remedy = "Give 'server' to have Foreman installed, or 'url' for one that exists."
        yield subject.problem(("foreman",), "foreman needs exactly one of 'server' and 'url'", remedy)
    if not (foreman and foreman.server and "management" in cluster.networks):
        return
    host = foreman.server
    if host.name in {*(node.name for node in subject.nodes), *cluster.groups}:
        remedy = "Use a host outside the cluster, which can reinstall every node."
        yield subject.problem(("foreman", "server", "name"), f"{host.name} is a node or a group", remedy)
    if cluster.layers.ca == "off":
        yield subject.problem(("layers", "ca"), "Foreman needs the site's CA", "Set layers.ca to managed or external.")


def installer(subject: Subject) -> Iterator[Problem]:
    cluster, foreman = subject.cluster, subject.cluster.foreman
    if not foreman:
        return
    if (foreman.os or cluster.versions.os) not in UBUNTU_RELEASES and not subject.written("foreman", "os"):
        yield subject.problem(("foreman",), "Foreman installs only Ubuntu", "Set versions.os to an Ubuntu release.")
    if cluster.layers.bmc == "off":
        yield subject.problem(("layers", "bmc"), "Foreman needs the BMCs", "Set layers.bmc to managed or external.")
    if "management" in cluster.networks and cluster.networks["management"].tagged:
        place: Place = ("networks", "management", "tagged")
        yield subject.problem(place, "a node cannot boot from a tagged network", "Make it the ports' native VLAN.")
    user = cluster.users.get(cluster.ssh_user or "")
    if not (cluster.ssh_user and (foreman.authorized_keys or (user and user.ssh_keys))):
        remedy = "Set ssh_user, and give its public keys in foreman.authorized_keys."
        yield subject.problem(("foreman",), "nobody could log in to a new node", remedy)
    if foreman.dgx_os:
        yield from _unknown_groups(subject, ("foreman", "dgx_os", "groups"), foreman.dgx_os.groups)


def nodes(subject: Subject) -> Iterator[Problem]:
    cluster = subject.cluster
    for name, group in cluster.groups.items() if cluster.foreman else ():
        hardware, place = cluster.hardware(group), ("groups", name, "system_disks")
        if hardware.appliance or group.profile not in cluster.profile_names():
            continue
        disks = hardware.system_disks
        if not disks or len(set(disks)) < len(disks):
            yield subject.problem(place, f"group {name} needs its system disks, each once", "Set 'system_disks'.")
        for disk in (disk for disk in disks if disk.startswith("/dev/disk/") and "/by-path/" not in disk):
            remedy = "Use a name under /dev/disk/by-path, or the kernel's name."
            yield subject.problem(place, f"{disk} names one drive, and the partition table is a group's", remedy)


RULES = (bmcs, server, installer, nodes)
