"""Rules about the RoCE rails."""

from collections.abc import Iterator

from rackwright.site.problems import Problem
from rackwright.site.roce import PATH_MTUS
from rackwright.site.rules.subject import Subject


def ethernet_rates(subject: Subject) -> Iterator[Problem]:
    for name, profile in subject.cluster.profiles.items():
        uses = {hca.use for hca in profile.hcas if hca.has_ethernet_rate}
        place = ("profiles", name, "hcas")
        if "compute" in uses and not subject.written("roce"):
            message = f"profile {name} has compute ports with an Ethernet rate, and the site has no roce section"
            yield subject.problem(place, message, "Add 'roce' with a subnet for each rail.")
        if "storage" in uses:
            message = f"profile {name} has a storage port with an Ethernet rate, and storage ports run InfiniBand"
            yield subject.problem(place, message, "Give it 'use: ethernet', and name it under 'interfaces'.")


def _all_rails_valid(subject: Subject) -> bool:
    roce = subject.cluster.roce
    return roce is not None and not subject.written("roce", "rails", len(roce.rails))


def ports(subject: Subject) -> Iterator[Problem]:
    cluster = subject.cluster
    if not cluster.roce:
        return
    rails = len(cluster.roce.rails)
    for name, group in {group.profile: (name, group) for name, group in cluster.groups.items()}.values():
        own, place = cluster.hardware(group).roce_ports(), ("groups", name, "profile")
        if len(own) > rails and _all_rails_valid(subject):
            message = f"profile {group.profile} has {len(own)} compute ports, and roce.rails lists {rails}"
            yield subject.problem(("roce", "rails"), message, "List one subnet for each compute port.")
        if not all(hca.pci and hca.port == 1 for hca in own):
            message = f"a compute port of profile {group.profile} has no PCI address of its own, which RoCE needs"
            yield subject.problem(place, message, "Give each its 'pci', as `lspci -D` prints it, and no 'port'.")


def gateways(subject: Subject) -> Iterator[Problem]:
    roce = subject.cluster.roce
    if not roce or not _all_rails_valid(subject):
        return
    # A gateway that is written and invalid has been reported.
    given = [subject.written("roce", "rails", n, "gateway") or bool(rail.gateway) for n, rail in enumerate(roce.rails)]
    if any(given) and not all(given):
        yield subject.problem(
            ("roce", "rails", given.index(False)),
            f"rail {given.index(False)} has no gateway, and rail {given.index(True)} has one",
            "Give every rail its gateway, or none: NCCL and UCX cross between all rails or between none.",
        )


def packets(subject: Subject) -> Iterator[Problem]:
    """Refuse settings that work badly. An external layer is described as it is."""
    roce = subject.cluster.roce
    if not roce or subject.cluster.layers.roce != "managed":
        return
    if any(roce.path_mtu < size <= roce.mtu for size in PATH_MTUS):
        yield subject.problem(
            ("roce", "mtu"),
            f"an Ethernet MTU of {roce.mtu} has no room for headers, so RDMA packets would hold only {roce.path_mtu}",
            "Use 4200 or more, for packets of 4096 bytes.",
        )
    if roce.pfc and roce.priority == 0:
        yield subject.problem(
            ("roce", "dscp"),
            f"DSCP {roce.dscp} has priority 0, as all unmarked traffic has, so PFC would pause that too",
            "Use 26, or the switches' own value from 8 up. For lossy RoCE, set 'pfc: false'.",
        )


def pods(subject: Subject) -> Iterator[Problem]:
    """Refuse pods that would train over TCP: a GID belongs to an interface, and our pods get none on the rails."""
    cluster = subject.cluster
    if cluster.roce and cluster.kubernetes and cluster.layers.kubernetes == "managed":
        yield subject.problem(
            ("roce",),
            "pods need an interface on each rail to use RoCE, and Rackwright's Kubernetes gives them none",
            "Remove the kubernetes section, or set layers.kubernetes to external and see docs/roce.md.",
        )


RULES = (ethernet_rates, ports, gateways, packets, pods)
