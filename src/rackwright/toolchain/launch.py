"""Runs programs inside the toolchain, with this copy of Rackwright importable."""

import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from rackwright.base import offline_bundle
from rackwright.base.cache import cached
from rackwright.base.errors import RackwrightError, UsageError
from rackwright.base.paths import COLLECTION, PACKAGE, content_root
from rackwright.toolchain.install import SYSTEM_TRUST, toolchain

_OTHER_COLLECTIONS = "~/.ansible/collections:/usr/share/ansible/collections"


def environment() -> dict[str, str]:
    """The caller's environment with the toolchain in front."""
    prefix = toolchain()

    # The toolchain is shared by all clones, so it does not hold the package. Links expose the package
    # and the collection alone: their neighbours in site-packages may be built for another Python.
    def link(folder: Path) -> None:
        (folder / "lib/ansible_collections").mkdir(parents=True)
        (folder / "lib/ansible_collections/rackwright").symlink_to(COLLECTION.parent)
        (folder / "lib/rackwright").symlink_to(PACKAGE)
        (folder / "bin").mkdir()
        command = folder / "bin/rackwright"
        python, lib = shlex.quote(str(prefix / "bin/python")), shlex.quote(str(folder / "lib"))
        command.write_text(f'#!/bin/sh\nPYTHONPATH={lib} exec {python} -P -m rackwright "$@"\n')
        command.chmod(0o755)

    links = cached("links", f"{PACKAGE}\n{COLLECTION}\n{prefix}", link)
    inherited = {key: value for key, value in os.environ.items() if key != "PYTHONHOME"}
    if inherited.get("ANSIBLE_CONFIG") == f"{inherited.get('RACKWRIGHT_CONTENT')}/ansible.cfg":
        del inherited["ANSIBLE_CONFIG"]  # Another clone set it, not the user.
    if bundle := offline_bundle.root():
        inherited[offline_bundle.VARIABLE] = str(bundle)  # Commands change folder.
    collections = [str(links / "lib"), *inherited.get("ANSIBLE_COLLECTIONS_PATH", _OTHER_COLLECTIONS).split(os.pathsep)]
    return {
        "ANSIBLE_CONFIG": str(content_root() / "ansible.cfg"),
        # The toolchain's Python has a trust store of its own, which lacks the organisation's CAs.
        **({"SSL_CERT_FILE": SYSTEM_TRUST} if Path(SYSTEM_TRUST).exists() else {}),
        "AWS_EC2_METADATA_DISABLED": "true",  # An S3 client with no key would go asking a cloud's metadata address.
        **inherited,
        "ANSIBLE_COLLECTIONS_PATH": os.pathsep.join(dict.fromkeys(collections)),
        "PATH": os.pathsep.join([str(links / "bin"), str(prefix / "bin"), os.environ.get("PATH", os.defpath)]),
        "PYTHONPATH": str(links / "lib"),
        "PYTHONNOUSERSITE": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        "RACKWRIGHT_CONTENT": str(content_root()),
        # Ansible refuses to start in a locale that is not UTF-8, or that the machine lacks.
        "LC_ALL": "C.UTF-8",
    }


def replace_process(command: Sequence[str], env: dict[str, str]) -> NoReturn:
    """Become ``command``, so that its signals and its exit status are the caller's."""
    sys.stdout.flush()
    try:
        os.execvpe(command[0], list(command), env)
    except OSError as error:
        raise UsageError(f"cannot run {command[0]}: {error.strerror}") from error


def require_toolchain(arguments: Sequence[str]) -> None:
    """Return if this process runs in the toolchain; otherwise run ``rackwright ARGUMENTS`` there."""
    if Path(sys.prefix).resolve() != toolchain().resolve():
        replace_process(["rackwright", *arguments], environment())


def enter(command: Sequence[str]) -> NoReturn:
    """The body of every file in scripts/."""
    try:
        replace_process(command, environment())
    except RackwrightError as error:
        print(f"rackwright: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
