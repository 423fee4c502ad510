#!/usr/bin/python
"""Brings a node's GPUs into service, and leaves for a reboot what would disturb a job."""

import platform
from typing import Any

from ..module_utils import gpus, pending
from ..module_utils.node import RefusalError, Work, main, run

DOCUMENTATION = """
module: gpu_setup
short_description: Load the NVIDIA driver, start its services, and set ACS, persistence, MIG and CDI
description:
  - It restarts nothing. MIG is laid out only while the GPUs are not in service yet, and ACS is turned off only
    while no job runs on them. Otherwise a reboot is recorded as pending.
options:
  load: {description: The kernel modules., type: list, elements: str, required: true}
  kernel: {description: The kernel that they were built for. By default the running one., type: str}
  services: {description: The units that the GPUs need before they are set up., type: list, elements: str, default: []}
  clients: {description: The units that use the GPUs once they are set up., type: list, elements: str, default: []}
  acs_off: {description: Turn ACS off above the GPUs and adapters., type: bool, default: true}
  mig: {description: Each with the index C(gpu) and its C(instances)., type: list, elements: dict, default: []}
  cdi: {description: Write the CDI file., type: bool, default: false}
"""
EXAMPLES = """
- name: Bring the GPUs into service
  rackwright.cluster.gpu_setup:
    load: [nvidia, nvidia_uvm]
    services: [nvidia-persistenced.service]
"""

ARGUMENTS = {
    "load": {"type": "list", "elements": "str", "required": True},
    "kernel": {"type": "str"},
    "services": {"type": "list", "elements": "str", "default": []},
    "clients": {"type": "list", "elements": "str", "default": []},
    "acs_off": {"type": "bool", "default": True},
    "mig": {"type": "list", "elements": "dict", "default": []},
    "cdi": {"type": "bool", "default": False},
}
BOOT_UNIT = "rackwright-gpus.service"


def _unit(name: str, key: str) -> str:
    return str(run(["systemctl", "show", "--value", f"--property={key}", name]).stdout).strip()


def _enable(work: Work, unit: str) -> None:
    """With no reload, which takes the GPUs from running containers that do not use CDI."""
    state = run(["systemctl", "is-enabled", unit], check=False).stdout.strip()
    if state == "disabled" and work.change(unit, "disabled", "enabled"):
        run(["systemctl", "enable", "--no-reload", unit])


def _start(work: Work, units: list[str], waiting: bool) -> None:
    for unit in units:
        if waiting and _unit(unit, "LoadState") == "not-found":  # It comes with the next driver.
            continue
        if (state := _unit(unit, "ActiveState")) != "active" and work.change(unit, state, "active"):
            run(["systemctl", "start", unit], timeout=600)


def _load(params: dict[str, Any], work: Work, waiting: bool) -> str | None:
    """Return why only a reboot can load the modules, if that is so."""
    missing = [name for name in params["load"] if not gpus.is_loaded(name)]
    if "nvidia" in missing and gpus.is_loaded("nouveau"):
        return "nouveau holds the GPUs"
    if "nvidia" in missing and params["kernel"] not in (None, "", platform.release()):
        return f"the NVIDIA modules are built for Linux {params['kernel']}, which does not run yet"
    if missing and waiting:  # nvidia_peermem does not load between a new OFED's installation and the reboot.
        failed = [] if work.check_mode else [n for n in missing if run(["modprobe", n], check=False).returncode]
        if loaded := [name for name in missing if name not in failed]:
            work.change("kernel modules", "", "\n".join(loaded))
        return f"{' and '.join(failed)} cannot be loaded before it" if failed else None
    if missing and work.change("kernel modules", "", "\n".join(missing)):
        run(["modprobe", "--all", *missing])
    return None


def _shown(layout: gpus.Layout) -> str:
    return "\n".join(f"GPU {index}: {', '.join(layout[index])}" for index in sorted(layout))


def _set_up(params: dict[str, Any], work: Work, in_service: bool) -> None:
    busy, redirecting = gpus.is_busy(), gpus.bridges_with_acs() if params["acs_off"] else {}
    pending.ensure(work, "gpu-acs", "ACS is on, and a job runs on the GPUs" if redirecting and busy else None)
    if (loose := gpus.not_persistent()) and work.change("persistence mode", f"off on GPUs {loose}", "on"):
        gpus.make_persistent()
    found, wanted = gpus.layout(), gpus.wanted_layout(params["mig"])
    splits = found != wanted and not (in_service or busy)
    if splits and work.change("MIG layout", _shown(found), _shown(wanted)):
        gpus.lay_out(wanted)
        found = gpus.layout()
    stale = found != wanted and not (splits and work.check_mode)
    pending.ensure(work, "gpu-mig", "the MIG layout changes" if stale else None)
    if params["cdi"] and (splits or not gpus.CDI.exists()) and work.change(gpus.CDI, "", "the node's GPUs"):
        gpus.write_cdi()
    if redirecting and not busy and work.change("bridges with ACS", "\n".join(redirecting), ""):
        gpus.disable_acs()


def converge(params: dict[str, Any], work: Work) -> None:
    units = [*params["services"], *params["clients"]]
    in_service = gpus.is_loaded("nvidia") and any(_unit(unit, "ActiveState") == "active" for unit in units)
    waiting = any(entry["action"] == "reboot" for entry in pending.outstanding())
    for unit in (*units, BOOT_UNIT):
        _enable(work, unit)
    obstacle = _load(params, work, waiting)
    pending.ensure(work, "gpu-modules", obstacle)
    if not gpus.is_loaded("nvidia"):
        _start(work, [] if obstacle else units, waiting)  # Only a check gets here without an obstacle.
        return
    _start(work, params["services"], waiting)
    try:
        gpus.is_busy()
    except gpus.GpuError as error:  # A sick GPU must not keep the other layers from the node.
        work.warnings.append(f"The GPUs are left as they are, because {error}")
        return
    try:
        _set_up(params, work, in_service)
    except gpus.GpuError as error:
        raise RefusalError(str(error)) from error
    _start(work, params["clients"], waiting)


if __name__ == "__main__":
    main(ARGUMENTS, converge)
