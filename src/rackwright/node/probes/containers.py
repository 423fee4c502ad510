"""Runs the benchmarks' containers on Slurm's nodes, under a reservation that keeps jobs away meanwhile.

They are no jobs themselves, so that a node that is drained for a repair or an upgrade is tested too.
"""

import os
import re
import secrets
import socket
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible_collections.rackwright.cluster.plugins.module_utils import slurm

from rackwright.base.files import write_atomically
from rackwright.base.waiting import polls
from rackwright.node.probes import agent, job_pods
from rackwright.node.slurm import environment

_NAME = "rackwright-validation"
_RESERVATION, _VARIABLES = f"ReservationName={_NAME}", Path(f"/run/{_NAME}.env")
_START_S = 300


def _command(*words: str, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(words, capture_output=True, text=True, errors="replace", env=env, check=False)
    if done.returncode:
        raise OSError(done.stderr.strip()[-300:] or f"{words[0]} ended with status {done.returncode}")
    return done.stdout


def pull(file: str, source: str, is_plain: bool) -> dict[str, Any]:
    """Make the image's file on the shared file system, once."""
    if not (image := Path(file)).exists():
        image.parent.mkdir(0o755, exist_ok=True)
        draft, quick = image.with_suffix(".new"), "--mksquashfs-args=-comp zstd -Xcompression-level 3"
        env = {**os.environ, "APPTAINER_TMPDIR": "/var/tmp"}
        options = ["--force", "--disable-cache", quick, *(["--no-https"] if is_plain else [])]
        _command("apptainer", "build", *options, str(draft), source, env=env)
        draft.chmod(0o644)
        draft.replace(image)
    return {}


def release(token_file: str) -> dict[str, Any]:
    Path(token_file).unlink(missing_ok=True)
    with suppress(slurm.SlurmError):  # It may have run out, or never have been made.
        slurm.call("scontrol", "delete", _RESERVATION)
    return {}


def reserve(hosts: list[str], seconds: int, token_file: str) -> dict[str, Any]:
    """Return the nodes on which a job came first. The reservation runs out by itself if the validation is killed."""
    release(token_file)
    write_atomically(Path(token_file), secrets.token_hex().encode(), 0o600)
    span = ("StartTime=now", f"EndTime=now+{seconds}", "Flags=IGNORE_JOBS,OVERLAP")
    slurm.call("scontrol", "create", "reservation", _RESERVATION, "Users=root", f"Nodes={','.join(hosts)}", *span)
    for _ in polls(30, 1):  # Validation's own job may be in its epilog yet.
        if not (jobs := slurm.jobs(hosts)):
            break
    return {"jobs": jobs}


def stop() -> dict[str, Any]:
    subprocess.run(["systemctl", "stop", _NAME], capture_output=True, check=False)
    _VARIABLES.unlink(missing_ok=True)
    return {}


def _quoted(value: str) -> str:
    return '"' + re.sub(r'["\\$`]', r"\\\g<0>", value) + '"'


def start(image: str, command: list[str], env: dict[str, str], token_file: str) -> dict[str, Any]:
    """The token goes in a file, since every user can read a command line and a unit's settings."""
    stop()
    env = environment.of_node() | env | {agent.TOKEN: Path(token_file).read_text()}
    text = "".join(f"APPTAINERENV_{name}={_quoted(value)}\n" for name, value in env.items())
    write_atomically(_VARIABLES, text.encode(), 0o600)
    settings = ("User=nobody", "PrivateTmp=yes", "LimitMEMLOCK=infinity", "TimeoutStopSec=5")
    unit = ("--collect", "--expand-environment=no", f"--unit={_NAME}", f"--property=EnvironmentFile={_VARIABLES}")
    container = ("apptainer", "--silent", "exec", "--nv", "--no-eval", "--home=/tmp", image, *command)
    _command("systemd-run", *unit, *(f"--property={setting}" for setting in settings), *container)
    for _ in polls(_START_S, 0.5):
        if subprocess.run(["systemctl", "--quiet", "is-active", _NAME], check=False).returncode:
            break
        with suppress(OSError), socket.create_connection(("127.0.0.1", agent.PORT), timeout=5):
            return {}
    log = _command("journalctl", "--identifier=apptainer", f"--unit={_NAME}", "--lines=3", "--output=cat")
    return {"error": f"its container did not start: {' '.join(log.split())[-300:]}"}


def run(commands: dict[str, str], limit_s: int, seconds: int, token_file: str) -> dict[str, Any]:
    slurm.call("scontrol", "update", _RESERVATION, f"EndTime=now+{seconds}")
    return job_pods.run(commands, limit_s, Path(token_file))


def main(action: str, **arguments: Any) -> Any:
    actions: list[Callable[..., Any]] = [pull, reserve, start, run, stop, release]
    try:
        return {each.__name__: each for each in actions}[action](**arguments)
    except OSError as error:
        return {"error": str(error)}
