#!/usr/bin/python
"""Installs the NVIDIA driver and its tools, or gets another driver ready for the next boot."""

import platform
import re
import shutil
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from ..module_utils import apt, deferred, files, gpus, nvidia, pending
from ..module_utils.node import LOCK, RefusalError, Work, main, run

DOCUMENTATION = """
module: gpu_driver
short_description: Converge the packages of the NVIDIA stack, and start or stop nothing
description:
  - Pins, installs and holds the driver and the fabric manager at one version, and has DKMS build the modules.
  - While another driver is loaded, it only downloads them and records a pending reboot, at which a unit installs
    them. New libraries over the old module would fail every job that starts. DGX OS keeps its own driver.
  - The exporter needs DCGM 4. On a node that has DCGM 3, both await the rolling upgrade.
options:
  version: {description: The driver's full version., type: str, required: true}
  modules: {description: The kind of kernel modules., type: str, choices: [open, proprietary], required: true}
  source: {description: Whose packages., type: str, choices: [nvidia, distribution], default: nvidia}
  architecture: {description: The GPUs' generation., type: str, required: true}
  kernel: {description: The kernel to build for. By default the running one., type: str}
  load: {description: The kernel modules to load after a change at boot., type: list, elements: str, default: [nvidia]}
  nvswitch: {description: Install the fabric manager., type: bool, default: false}
  container_toolkit: {description: Install the container toolkit., type: bool, default: false}
  dcgm: {description: Install DCGM., type: bool, default: false}
  exporter: {description: Install DCGM's exporter., type: bool, default: false}
  also: {description: Other packages to install., type: list, elements: str, default: []}
"""
EXAMPLES = """
- name: Install the driver and the fabric manager
  rackwright.cluster.gpu_driver:
    version: 570.172.08
    modules: open
    architecture: hopper
    nvswitch: true
"""

ARGUMENTS = {
    "version": {"type": "str", "required": True},
    "modules": {"type": "str", "choices": ["open", "proprietary"], "required": True},
    "source": {"type": "str", "choices": ["nvidia", "distribution"], "default": "nvidia"},
    "architecture": {"type": "str", "required": True},
    "kernel": {"type": "str"},
    "load": {"type": "list", "elements": "str", "default": ["nvidia"]},
    **{name: {"type": "bool", "default": False} for name in ("nvswitch", "container_toolkit", "dcgm", "exporter")},
    "also": {"type": "list", "elements": "str", "default": []},
}
PENDING = "gpu-driver"
DGX = Path("/etc/dgx-release")
PIN = Path("/etc/apt/preferences.d/00-rackwright-nvidia")  # The first pin that matches wins.
STAGE = Path("/var/cache/rackwright/gpu-driver")
UNIT = Path("/etc/systemd/system/rackwright-gpu-driver.service")
LINK = UNIT.parent / "multi-user.target.wants" / UNIT.name
_KERNELS = ("linux-headers-*", "linux-image-*")
# systemctl then ignores the packages' requests to start, stop and reload.
_ENV = {**apt.QUIET, "SYSTEMD_OFFLINE": "1"}
_UNIT = """\
{heading}
[Unit]
Description=Install the NVIDIA driver that a converge got ready
After=systemd-modules-load.service
Before=nvidia-persistenced.service nvidia-fabricmanager.service nvidia-dcgm.service nvidia-cdi-refresh.service
Before=rackwright-gpus.service containerd.service docker.service kubelet.service slurmd.service

[Service]
Type=oneshot
Environment={environment}
{steps}
"""


def _is_at(package: apt.Package | None, version: str) -> bool:
    return package is not None and package.version.rpartition(":")[2].startswith(f"{version}-")


def _is_drivers(name: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in nvidia.PATTERNS)


def _dry_run(request: list[str], installed: dict[str, apt.Package]) -> list[str]:
    """Return what apt would install, and refuse if it would move something else that is held."""
    apt.prepare(_ENV)
    done = run([*apt.CHANGE, "--simulate", "--", *request], env=_ENV, check=False)
    if done.returncode:
        cause = (done.stdout.partition("unmet dependencies:")[2] + done.stderr).strip()[-1500:]
        raise RefusalError(f"The node's package sources cannot supply the driver. Nothing was installed. {cause}")
    steps = re.findall(r"^(Inst|Remv) ([^ :]+)", done.stdout, re.MULTILINE)
    if moved := [name for _, name in steps if name in installed and installed[name].held and not _is_drivers(name)]:
        raise RefusalError(f"The driver's packages would change {', '.join(moved)}, which is held.")
    return [name for verb, name in steps if verb == "Inst"]


def _boot_unit(heading: str, request: list[str], hold: list[str], load: list[str]) -> str:
    """It needs no network, and is run again at each boot until the packages are in."""
    offline = ["-oDir::Etc::SourceList=/dev/null", "-oDir::Etc::SourceParts=/dev/null"]
    archives = sorted(map(str, STAGE.glob("*.deb")))
    steps: list[list[Any]] = [
        ["-flock", LOCK, *apt.FINISH],
        ["flock", LOCK, *apt.CHANGE, *offline, "--", *archives, *(word for word in request if word.endswith("-"))],
        *([[*apt.HOLD, *hold]] if hold else []),
        ["rm", "-r", LINK, UNIT, STAGE],
        [f"-{gpus.UNLOAD[0]}", *gpus.UNLOAD[1:]],
        ["modprobe", "--all", *load],
        ["env", "--unset=SYSTEMD_OFFLINE", "systemctl", "daemon-reload"],
    ]
    lines = (f"ExecStart={' '.join(map(str, step))}".replace("%", "%%") for step in steps)
    environment = " ".join(f"{key}={value}" for key, value in _ENV.items())
    return _UNIT.format(heading=heading, environment=environment, steps="\n".join(lines))


def _unstage() -> None:
    LINK.unlink(missing_ok=True)
    UNIT.unlink(missing_ok=True)
    shutil.rmtree(STAGE, ignore_errors=True)


def _stage(work: Work, request: list[str], installed: dict[str, apt.Package], load: list[str]) -> None:
    """Make the next boot carry out ``request``. An empty one leaves it nothing to do."""
    heading = f"# {' '.join(request)}" if request else ""
    before = UNIT.read_text().partition("\n")[0] if LINK.exists() else ""
    if before == heading or not work.change("packages for the next boot", before[2:], heading[2:]):
        return
    _unstage()
    if request:
        names = _dry_run(request, installed)
        (STAGE / "partial").mkdir(parents=True)
        run([*apt.CHANGE, "--download-only", f"-oDir::Cache::Archives={STAGE}", "--", *request], env=_ENV, timeout=3600)
        hold = [name for name in names if _is_drivers(name) or any(fnmatch(name, kernel) for kernel in _KERNELS)]
        files.write(UNIT, files.File(_boot_unit(heading, request, hold, load).encode()))
        LINK.parent.mkdir(exist_ok=True)
        LINK.symlink_to(UNIT)


def _build(work: Work, version: str, kernel: str) -> None:
    """A package's installation passes even if DKMS has built nothing."""

    def is_built() -> bool:
        status = run(["dkms", "status", "-k", kernel]).stdout
        return bool(re.search(rf"^nvidia[^/,]*[/,] ?{re.escape(version)},.*: installed", status, re.MULTILINE))

    if not is_built() and work.change(f"the NVIDIA modules for {kernel}", "not built", "built"):
        said = run(["dkms", "autoinstall", "-k", kernel], check=False, timeout=3600)
        if not is_built():
            raise RefusalError(f"DKMS did not build {version} for {kernel}: {(said.stdout + said.stderr)[-1500:]}")


def _converge_driver(params: dict[str, Any], work: Work, installed: dict[str, apt.Package]) -> None:
    version, kernel = params["version"], params["kernel"] or platform.release()
    system, running = platform.freedesktop_os_release()["ID"], gpus.loaded()
    exact, others = nvidia.driver_packages(params, system), nvidia.companions(params, system, kernel)
    request = [f"{name}={version}-*" for name in exact if not _is_at(installed.get(name), version)]
    request += [name for name in others if name not in installed]
    request += [f"{name}-" for name in nvidia.conflicts(installed, exact)]
    files.ensure(work, PIN, files.File(nvidia.pin(version).encode()))

    wanted = gpus.Driver(version, params["modules"])
    waits = running not in (None, wanted)
    _stage(work, request if waits else [], installed, params["load"])
    pending.ensure(work, PENDING, f"the NVIDIA driver changes from {running} to {wanted}" if waits else None)
    if request and not waits:
        if not work.change("driver packages", "", "\n".join(request)):
            return
        _dry_run(request, installed)
        run([*apt.CHANGE, "--", *request], env=_ENV, timeout=3600)
        installed = apt.installed()
    versions = {version, running.version if running else version}
    ours = [name for name in installed if _is_drivers(name) and any(_is_at(installed[name], v) for v in versions)]
    apt.hold(work, installed, [*ours, *_KERNELS])
    if not (request and waits):
        _build(work, version, kernel)


def _converge_tools(params: dict[str, Any], work: Work, installed: dict[str, apt.Package]) -> None:
    missing = [name for name in (*params["also"], *nvidia.tool_packages(params, installed)) if name not in installed]
    if missing and work.change("installed packages", "", "\n".join(missing)):
        if core := installed.get(f"{nvidia.DCGM_4}-core"):  # A newer part would upgrade the DCGM that runs.
            missing = [f"{name}={core.version}" if name.startswith(nvidia.DCGM_4) else name for name in missing]
        apt.prepare(_ENV)
        apt.install(missing, "--no-remove", env=_ENV, timeout=3600)
    upgrade = None
    if params["dcgm"] and params["exporter"] and nvidia.DCGM_3 in installed:
        enable = ["systemctl", "enable", "nvidia-dcgm.service", "nvidia-dcgm-exporter.service"]
        upgrade = deferred.DeferredUpgrade("DCGM 4", nvidia.dcgm_packages(params), [], [], [enable])
        if "dcgm" not in deferred.names() and not work.check_mode:
            apt.prepare(_ENV)
            try:
                apt.refuse_removals(upgrade.request, [nvidia.DCGM_3])
            except RefusalError as error:
                raise RefusalError(f"The exporter needs DCGM 4. {error} Or set gpu.exporter to false.") from error
    deferred.ensure(work, "dcgm", upgrade)


def converge(params: dict[str, Any], work: Work) -> None:
    if not re.fullmatch(r"[0-9]{3}(\.[0-9]{1,4}){1,2}", params["version"]):
        raise RefusalError(f"{params['version']!r} is no full version of the driver, such as 580.95.05")
    installed, running = apt.installed(), gpus.loaded()
    if not DGX.exists():
        _converge_driver(params, work, installed)
    elif running and running.version != params["version"]:
        work.warnings.append(f"DGX OS keeps its own driver, which is {running.version} and not {params['version']}")
    _converge_tools(params, work, installed)


if __name__ == "__main__":
    main(ARGUMENTS, converge)
