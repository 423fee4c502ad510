"""Rules about the NVIDIA stack. Those on versions bind only a site that has Rackwright build it."""

import re
from collections.abc import Iterator

from rackwright.base.versions import numbers
from rackwright.site import gpu_versions as known
from rackwright.site.hardware import Gpus, Profile
from rackwright.site.model import Cluster
from rackwright.site.problems import Place, Problem, suggest
from rackwright.site.ranges import expand
from rackwright.site.rules.subject import Subject

_DRIVER = ("versions", "nvidia_driver")
_MIG_SLICES = 7


def _misfits(cluster: Cluster, hardware: Profile, gpus: Gpus) -> Iterator[tuple[Place, str, str]]:
    stack, driver = known.stack(cluster, hardware), f"driver {cluster.versions.nvidia_driver}"
    is_volta, is_open = gpus.architecture == "volta", stack.modules == "open"
    if stack.branch < (first := known.FIRST_BRANCH[gpus.architecture]):
        yield _DRIVER, f"{driver} is too old for the {gpus.model}", f"Use branch {first} or later."
    elif is_volta and stack.branch > known.LAST_VOLTA_BRANCH:
        yield _DRIVER, f"{driver} no longer drives the {gpus.model}", f"Use branch {known.LAST_VOLTA_BRANCH} or older."
    elif is_volta if is_open else gpus.architecture == "blackwell":
        yield ("gpu", "modules"), f"the {stack.modules} modules do not drive the {gpus.model}", "Leave it at 'auto'."
    elif is_open and stack.branch < (first := known.FIRST_OPEN_BRANCH[cluster.gpu.packages]):
        yield ("gpu", "modules"), f"there is no open package of {driver}", f"Use branch {first} or later."
    elif stack.gpudirect == "dmabuf" and not is_open:
        yield ("gpu", "gpudirect"), f"DMA-BUF needs the open modules on the {gpus.model}", "Leave it at 'auto'."

    system, pinned = cluster.versions.os or "", cluster.versions.kernel
    if gpus.needs_fabric_manager and cluster.gpu.packages == "distribution" and system.startswith("debian"):
        yield ("gpu", "packages"), f"Debian has no fabric manager for the {gpus.model}'s NVSwitches", "Use 'nvidia'."
    kernel, told = numbers(pinned or known.OLDEST_KERNELS.get(system, "")), set()
    for limit in reversed(list(known.limits(cluster, hardware))):
        # With no kernel pinned, only the oldest that the system may run is known.
        within = limit.kernel_from <= kernel < limit.kernel_below and (pinned or limit.kernel_below > (10**6,))
        if within and system.startswith(limit.system) and limit.key not in told and not limit.unless_peer_memory:
            told.add(limit.key)
            remedy = f"The nodes run {pinned if pinned and not limit.system else system}. Change one of the two."
            yield ("versions", limit.key), limit.reason, remedy


def versions(subject: Subject) -> Iterator[Problem]:
    for name, group in subject.cluster.groups.items():
        cluster, hardware = subject.cluster.for_group(name), subject.cluster.hardware(group)
        driver = ("groups", name, *_DRIVER) if subject.written("groups", name, *_DRIVER) else _DRIVER
        if cluster.layers.gpu != "managed" or not hardware.gpus:
            continue
        if re.fullmatch(r"[0-9]{3}\.[0-9]{1,4}(\.[0-9]{1,3})?", cluster.versions.nvidia_driver or ""):
            for place, message, remedy in _misfits(cluster, hardware, hardware.gpus):
                own = ("groups", name, *place)
                yield subject.problem(own if subject.written(*own) else place, message, remedy)
        elif cluster.versions.nvidia_driver or not subject.written(*driver):
            remedy = "Give it in full, such as 580.95.05, since the fabric manager must match it exactly."
            yield subject.problem(driver, "the gpu layer needs the driver's version in versions.nvidia_driver", remedy)


def addresses(subject: Subject) -> Iterator[Problem]:
    for name, profile in subject.cluster.profiles.items():
        if (gpus := profile.gpus) and gpus.pci and not len(gpus.pci) == len(set(gpus.pci)) == gpus.count:
            message = f"profile {name} has {gpus.count} GPUs, and {len(set(gpus.pci))} addresses for them"
            yield subject.problem(("profiles", name, "gpus", "pci"), message, "List each GPU once, or none.")


def mig(subject: Subject) -> Iterator[Problem]:
    nodes = {node.name: node for node in subject.nodes}
    for index, layout in enumerate(subject.cluster.gpu.mig):
        place: Place = ("gpu", "mig", index)
        if (slices := sum(int(name[0]) for name in layout.instances)) > _MIG_SLICES:
            message = f"these instances take {slices} slices, and a GPU has {_MIG_SLICES} at most"
            yield subject.problem((*place, "instances"), message, "Use fewer or smaller ones.")
        for name in expand(layout.nodes) if subject.all_groups_valid() else ():
            gpus = nodes[name].hardware.gpus if name in nodes else None
            if name not in nodes:
                yield subject.problem((*place, "nodes"), f"unknown node '{name}'", suggest(name, nodes, "Name a node."))
            elif not gpus or gpus.architecture not in ("ampere", "hopper", "blackwell"):
                yield subject.problem((*place, "nodes"), f"{name} has no GPU with MIG", "Leave it out.")
            elif max(layout.gpus, default=0) >= gpus.count:
                message = f"{name} has no GPU {max(layout.gpus)}"
                yield subject.problem((*place, "gpus"), message, f"Count from 0 to {gpus.count - 1}.")
            else:
                continue
            break


RULES = (versions, addresses, mig)
