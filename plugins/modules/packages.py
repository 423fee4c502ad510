#!/usr/bin/python
"""Installs and holds Debian packages."""

import platform
import re
from fnmatch import fnmatch
from typing import Any

from ..module_utils import apt, deferred, pending
from ..module_utils.node import RefusalError, Work, main
from ..module_utils.nvidia import at_version
from ..module_utils.versions import numbers

DOCUMENTATION = """
module: packages
short_description: Install missing packages, and hold installed ones
description:
  - Unlike M(ansible.builtin.apt), it works in check mode on a node whose sources are not written yet, reads no
    package index when nothing is missing, and finishes an installation that was cut off.
options:
  present: {description: Packages to install. Installed ones are not upgraded., type: list, elements: str, default: []}
  replaces: {description: Patterns of the only packages that apt may remove for them., type: list, elements: str}
  substitutes:
    description: >-
      Another vendor's packages by name. One that is installed takes the place of those in its C(provides), and
      must have the C(version) at least.
    type: dict
    default: {}
  hold: {description: Patterns of installed packages to hold at their version., type: list, elements: str, default: []}
  reboot_reason: {description: If a package is installed then record that a reboot is pending for this., type: str}
  kernel: {description: The release to run. Another than the running one awaits the rolling upgrade., type: str}
  versions:
    description: How some packages' versions must start. A change awaits the rolling upgrade.
    type: dict
    default: {}
"""
EXAMPLES = """
- name: Install fio, and hold the kernel
  rackwright.cluster.packages:
    present: [fio]
    hold: [linux-image-*]
"""

ARGUMENTS = {
    "present": {"type": "list", "elements": "str", "default": []},
    "replaces": {"type": "list", "elements": "str", "default": []},
    "substitutes": {"type": "dict", "default": {}},
    "hold": {"type": "list", "elements": "str", "default": []},
    "reboot_reason": {"type": "str"},
    "kernel": {"type": "str"},
    "versions": {"type": "dict", "default": {}},
}


def kernel_packages(wanted: str, running: str, installed: list[str]) -> list[str]:
    """Whatever the node has for the running kernel: on Ubuntu the InfiniBand drivers are in linux-modules-extra."""
    stems = {name.removesuffix(running) for name in installed if name.startswith("linux-") and name.endswith(running)}
    return sorted(stem + wanted for stem in stems | {"linux-image-", "linux-headers-"})


def newer_kernels(wanted: str, installed: list[str]) -> list[str]:
    images = (name for name in installed if re.match("linux-image-(unsigned-)?[0-9]", name))
    return [name for name in images if numbers(name)[:4] > numbers(wanted)[:4]]


def _await_kernel(wanted: str, hold: list[str], installed: list[str], work: Work) -> None:
    running, change = platform.release(), None
    if wanted not in ("", running):
        if newer := newer_kernels(wanted, installed):
            work.warnings.append(f"The node cannot get Linux {wanted}, since GRUB would boot {newer[-1]}.")
        else:
            change = deferred.DeferredUpgrade(
                f"Linux {wanted}", kernel_packages(wanted, running, installed), hold, [], []
            )
    deferred.ensure(work, "kernel", change)


def _await_version(name: str, version: str, hold: list[str], found: apt.Package | None, work: Work) -> None:
    differs = version and found and not fnmatch(f"{name}={found.version}", at_version(name, version))
    change = (
        deferred.DeferredUpgrade(f"{name} {version}", [at_version(name, version)], hold, [], []) if differs else None
    )
    deferred.ensure(work, f"{name}-version", change)


def _substituted(substitutes: dict[str, Any], installed: dict[str, apt.Package]) -> set[str]:
    provided = set()
    for name in substitutes.keys() & installed.keys():
        found, least = installed[name].version, substitutes[name]["version"]
        if not apt.is_at_least(found, least):
            raise RefusalError(f"The node has {name} {found}. Upgrade it to {least} or later, or remove it.")
        provided.update(substitutes[name]["provides"])
    return provided


def converge(params: dict[str, Any], work: Work) -> None:
    installed = apt.installed()
    there = installed.keys() | _substituted(params["substitutes"], installed)
    missing = [name for name in params["present"] if name not in there]
    if missing and work.change("installed packages", "", "\n".join(missing)):
        apt.prepare()
        pins = {name: at_version(name, version) for name, version in params["versions"].items() if version}
        pins = {name: pin for name, pin in pins.items() if name in missing and not deferred.obstacle([pin], [])}
        request = [pins.get(name, name) for name in missing]
        apt.refuse_removals(request, params["replaces"])
        if params["reboot_reason"]:
            pending.record(missing[0], params["reboot_reason"])
            work.warnings.append(f"The node needs a reboot, because {params['reboot_reason']}")
        apt.install(request)
        installed = apt.installed()
    apt.hold(work, installed, params["hold"])
    if params["kernel"] is not None:
        _await_kernel(params["kernel"], params["hold"], list(installed), work)
    for name, version in params["versions"].items():
        _await_version(name, version, params["hold"], installed.get(name), work)


if __name__ == "__main__":
    main(ARGUMENTS, converge)
