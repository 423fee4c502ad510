#!/usr/bin/python
"""Storage Scale's software on one node, and the admin nodes' way in."""

import platform
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from ..module_utils import apt, deferred, files, gpfs
from ..module_utils.node import RefusalError, Work, main, run

DOCUMENTATION = """
module: scale_node
short_description: Install Storage Scale, build its kernel module, and let its admin nodes log in as root
description:
  - While the kernel module is loaded, a change of version awaits the rolling upgrade.
  - The result has C(member), which is true if the node is in a cluster.
options:
  version: {description: Such as 5.2.3 or 5.2.3.1., type: str, required: true}
  edition: {description: As in gpfs.license.EDITION., type: str, required: true}
  public_key: {description: The admin nodes' SSH key., type: str, required: true}
  admin_addresses: {description: The only addresses that it works from., type: list, elements: str, required: true}
"""
EXAMPLES = """
- name: Install Storage Scale
  rackwright.cluster.scale_node:
    version: 5.2.3
    edition: da
    public_key: "{{ admin_public_key }}"
    admin_addresses: [192.0.2.11]
"""

ARGUMENTS = {
    "version": {"type": "str", "required": True},
    "edition": {"type": "str", "required": True},
    "public_key": {"type": "str", "required": True},
    "admin_addresses": {"type": "list", "elements": "str", "required": True},
}
MEMBER = Path("/var/mmfs/gen/mmsdrfs")
LOADED = Path("/sys/module/mmfs26")
KEYS = Path("/root/.ssh/authorized_keys")
MODULES = Path("/lib/modules")
_BIN = "/usr/lpp/mmfs/bin"
_BUILD = f"{_BIN}/mmbuildgpl"
_COMMENT = "rackwright-scale"


def _package_version(version: str) -> str:
    pattern: str | None = gpfs.package_version(version)
    if not pattern:
        raise RefusalError(f"{version!r} is no version of Storage Scale, such as 5.2.3 or 5.2.3.1")
    return pattern


def _install(params: dict[str, Any], work: Work, kernel: str) -> None:
    installed, pattern = apt.installed(), _package_version(params["version"])
    exact = gpfs.exact_packages(params["edition"])
    wrong = [name for name in exact if name in installed and not fnmatch(installed[name].version, pattern)]
    change = None
    if wrong and LOADED.exists():
        whole = [*(f"{name}={pattern}" for name in exact), gpfs.GSKIT]
        stop = [[f"{_BIN}/mmshutdown"], ["find", f"{MODULES}/", "-path", "*/extra/mmfs26.ko", "-delete"]]
        change = deferred.DeferredUpgrade(f"Storage Scale {params['version']}", whole, ["gpfs.*"], stop, [[_BUILD]])
    deferred.ensure(work, "scale-version", change)
    if change:
        return
    request = [f"{name}={pattern}" for name in exact if name in wrong or name not in installed]
    request += [name for name in (gpfs.GSKIT, *gpfs.PREREQUISITES, f"linux-headers-{kernel}") if name not in installed]
    if request and work.change("installed packages", "", "\n".join(request)):
        for stale in MODULES.glob("*/extra/mmfs26.ko") if wrong else ():
            stale.unlink()
        apt.prepare()
        changing = ["--allow-change-held-packages", "--allow-downgrades", "--no-remove"]
        apt.install([*request, gpfs.GSKIT] if wrong else request, *changing)
        installed = apt.installed()
    apt.hold(work, installed, ["gpfs.*", "linux-headers-*"])


def _admit(params: dict[str, Any], work: Work) -> None:
    """Root's other keys stay."""
    key = " ".join(params["public_key"].split()[:2])
    line = f'restrict,from="{",".join(params["admin_addresses"])}" {key} {_COMMENT}'
    present = KEYS.read_text().splitlines() if KEYS.exists() else []
    ours = [entry for entry in present if entry.endswith(f" {_COMMENT}")]
    if ours != [line] and work.change(KEYS, "\n".join(ours), line):
        KEYS.parent.mkdir(mode=0o700, exist_ok=True)
        text = "".join(f"{entry}\n" for entry in (*(entry for entry in present if entry not in ours), line))
        files.write(KEYS, files.File(text.encode(), 0o600))


def converge(params: dict[str, Any], work: Work) -> None:
    kernel = platform.release()
    _install(params, work, kernel)
    module = MODULES / kernel / "extra/mmfs26.ko"
    if not module.exists() and work.change(f"Storage Scale's modules for {kernel}", "not built", "built"):
        run([_BUILD], timeout=3600)
        if not module.exists():
            raise RefusalError(f"mmbuildgpl did not make {module}")
    _admit(params, work)
    work.results["member"] = MEMBER.exists()


if __name__ == "__main__":
    main(ARGUMENTS, converge)
