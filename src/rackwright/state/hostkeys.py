"""The nodes' SSH host keys, kept in the site's state as a known_hosts file."""

import hashlib
import shlex
import subprocess
from collections.abc import Collection, Iterable
from pathlib import Path

from rackwright.base.errors import UsageError
from rackwright.base.files import write_atomically
from rackwright.base.paths import cache_root
from rackwright.state.store import open_store, state_folder

KEY = "known_hosts"


def known_hosts_file(state_url: str) -> Path:
    """Where ssh reads the keys: in the state's folder, or in a local copy of what S3 holds."""
    if folder := state_folder(state_url):
        return folder / KEY
    return cache_root() / KEY / hashlib.sha256(state_url.encode()).hexdigest()[:16]


def ssh_arguments(state_url: str) -> str:
    files = f'UserKnownHostsFile="{known_hosts_file(state_url)}" ~/.ssh/known_hosts'
    options = [files, "StrictHostKeyChecking=yes", "UpdateHostKeys=no", "ServerAliveInterval=10"]
    return shlex.join(word for option in options for word in ("-o", option))


def refresh(state_url: str) -> None:
    """Bring the local copy up to date."""
    if state_folder(state_url) is None:
        write_atomically(known_hosts_file(state_url), open_store(state_url).read(KEY) or b"")


def scan(kind: str, addresses: Iterable[str]) -> dict[str, str]:
    """The ``TYPE KEY`` that each address presents, if it answers."""
    try:
        command = ["ssh-keyscan", "-t", kind, "-f", "-"]
        done = subprocess.run(command, input="\n".join(addresses), capture_output=True, text=True, check=False)
    except FileNotFoundError as error:
        raise UsageError("ssh-keyscan is missing: install openssh-client") from error
    return dict(line.split(" ", 1) for line in done.stdout.splitlines() if not line.startswith("#"))


def recorded(state_url: str, address: str) -> str | None:
    lines = (open_store(state_url).read(KEY) or b"").decode().splitlines()
    return next((line.partition(" ")[2] for line in lines if line.startswith(f"{address} ")), None)


def is_recorded(state_url: str, address: str) -> bool:
    return recorded(state_url, address) is not None


def forget(state_url: str, address: str) -> None:
    def change(content: bytes | None) -> bytes:
        return b"".join(line for line in (content or b"").splitlines(True) if line.split()[:1] != [address.encode()])

    open_store(state_url).update(KEY, change)
    refresh(state_url)


def record(state_url: str, keys: dict[str, str], replace: Collection[str] = ()) -> dict[str, str]:
    """Record ``TYPE KEY`` for each address. Return for each: new, same, replaced or differs (and left alone)."""
    outcomes: dict[str, str] = {}

    def change(content: bytes | None) -> bytes:
        lines = (content or b"").decode().splitlines()
        known = {line.partition(" ")[0]: index for index, line in enumerate(lines)}
        for address, key in keys.items():
            line = f"{address} {key}"
            if address not in known:
                outcomes[address] = "new"
                lines.append(line)
            elif lines[known[address]] == line:
                outcomes[address] = "same"
            elif address in replace:
                outcomes[address] = "replaced"
                lines[known[address]] = line
            else:
                outcomes[address] = "differs"
        return "".join(f"{line}\n" for line in lines).encode()

    open_store(state_url).update(KEY, change)
    refresh(state_url)
    return outcomes
