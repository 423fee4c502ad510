"""Runs the benchmarks' server on a node that has no pod for it: in a container, or with the node's own programs."""

import os
import re
import secrets
import shutil
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from rackwright.base.files import write_atomically
from rackwright.base.waiting import polls
from rackwright.node.probes import agent, job_pods
from rackwright.node.slurm import environment

_NAME = "rackwright-validation"
RUN = Path("/run", _NAME)
"""It holds the token, the server's variables, and the name of an image that Docker has fetched for the run."""
_BUILD = Path(f"/var/tmp/.{_NAME}-build")
"""Apptainer unpacks an image here, and leaves it when it is cut off."""
_RUNTIMES = ("apptainer", "singularity", "docker")
_NOBODY = 65534
_START_S = 300
_PATH = "/usr/local/bin:/usr/bin:/bin"


def _command(*words: str, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(words, capture_output=True, text=True, errors="replace", env=env, check=False)
    if done.returncode:
        raise OSError(done.stderr.strip()[-300:] or f"{words[0]} ended with status {done.returncode}")
    return done.stdout


def _succeeds(*words: str, **options: Any) -> bool:
    return not subprocess.run(words, capture_output=True, check=False, **options).returncode


def _end_server() -> None:
    _succeeds("systemctl", "stop", _NAME)
    if shutil.which("docker"):
        _succeeds("docker", "rm", "--force", _NAME)


def prepare() -> dict[str, Any]:
    """Return the container runtime, and a one-time pad for the token: every user can read a probe's arguments."""
    _end_server()
    RUN.mkdir(0o700, exist_ok=True)
    write_atomically(RUN / "pad", (pad := secrets.token_hex()).encode(), 0o600)
    return {"runtime": next(filter(shutil.which, _RUNTIMES), None), "pad": pad}


def pull(runtime: str, image: str, source: str, is_plain: bool) -> dict[str, Any]:
    """Fetch an image unless it is there. Apptainer's is a file."""
    if runtime == "docker":
        if not _succeeds("docker", "image", "inspect", image):
            write_atomically(RUN / "pulled", image.encode())
            _command("docker", "pull", "--quiet", image)
    elif not (file := Path(image)).exists():
        file.parent.mkdir(exist_ok=True)
        file.parent.chmod(0o755)
        draft, env = file.with_suffix(".new"), {**os.environ, "APPTAINER_TMPDIR": str(_BUILD)}
        _BUILD.mkdir(0o700, exist_ok=True)
        options = ["--force", "--disable-cache", *(["--no-https"] if is_plain else [])]
        if "--mksquashfs-args" in _command(runtime, "build", "--help"):
            options.append("--mksquashfs-args=-comp zstd -Xcompression-level 3")
        _command(runtime, "build", *options, str(draft), f"docker://{source}", env=env)
        draft.chmod(0o644)
        draft.replace(file)
    return {}


def stop(images: str) -> dict[str, Any]:
    """Remove all that the run has brought. ``images`` is the folder of those that were fetched only for it."""
    _end_server()
    if (RUN / "pulled").exists():
        _succeeds("docker", "image", "rm", (RUN / "pulled").read_text())
    for folder in (RUN, _BUILD, Path(images)):
        shutil.rmtree(folder, ignore_errors=True)
    return {}


def _quoted(value: str) -> str:
    return '"' + re.sub(r'["\\$`]', r"\\\g<0>", value) + '"'


def _lacking(programs: list[str], path: str) -> list[str]:
    absent = [name for name in ("python", *programs) if not shutil.which(name, path=path)]
    user = {"user": _NOBODY, "group": _NOBODY, "extra_groups": [], "cwd": "/", "env": {"PATH": path}}
    has_torch = "python" not in absent and _succeeds("env", "python", "-c", "import torch", **user)
    return absent if has_torch else [*absent, "torch"]


def invocation(runtime: str | None, image: str, env: dict[str, str]) -> tuple[list[str], dict[str, str]]:
    """Return the words before the server's command, and the variables that they need."""
    if runtime is None:
        return ["/usr/bin/env"], env | {"HOME": "/tmp"}
    if runtime != "docker":
        words = [runtime, "--silent", "exec", "--nv", "--no-eval", "--home=/tmp", image]
        return words, {f"{runtime.upper()}ENV_{name}": value for name, value in env.items()}
    words = ["docker", "run", "--rm", f"--name={_NAME}", "--network=host", "--uts=host", "--gpus=all", "--shm-size=16g"]
    words += [f"--user={_NOBODY}:{_NOBODY}", "--cap-drop=ALL", "--ulimit=memlock=-1", "--env=HOME=/tmp"]
    words += ["--device=/dev/infiniband"] if Path("/dev/infiniband").exists() else []
    return [*words, *(f"--env={name}" for name in env), "--entrypoint=", image], env


def start(
    runtime: str | None,
    image: str,
    command: list[str],
    env: dict[str, dict[str, str]],
    masked_token: str,
    programs: dict[str, list[str]],
) -> dict[str, Any]:
    """``env`` has the ``defaults``, which the node's own files outrank, and the site's ``settings``. With no runtime,
    the ``wanted`` programs are looked for in ``folders``."""
    token = f"{int(masked_token, 16) ^ int((RUN / 'pad').read_text(), 16):064x}"
    write_atomically(RUN / "token", token.encode(), 0o600)
    variables, lacks = env["defaults"] | environment.of_node() | env["settings"] | {agent.TOKEN: token}, []
    if runtime is None:
        variables["PATH"] = ":".join([*programs["folders"], _PATH])
        if "python" in (lacks := _lacking(programs["wanted"], variables["PATH"])):
            return {"lacks": lacks}
    words, variables = invocation(runtime, image, variables)
    text = "".join(f"{name}={_quoted(value)}\n" for name, value in variables.items())
    write_atomically(RUN / "env", text.encode(), 0o600)
    settings = ["PrivateTmp=yes", "LimitMEMLOCK=infinity", "TimeoutStopSec=5", f"EnvironmentFile={RUN / 'env'}"]
    settings += [] if runtime == "docker" else ["User=nobody"]
    if image.startswith(("/tmp/", "/var/tmp/")):  # PrivateTmp would hide it.
        settings.append(f"BindReadOnlyPaths={image}")
    settings.append(f"SyslogIdentifier={_NAME}")
    # systemd expands variables in a command, and only from release 254 on can that be turned off.
    literal = (word.replace("$", "$$") for word in (*words, *command))
    _command("systemd-run", "--collect", f"--unit={_NAME}", *(f"--property={each}" for each in settings), *literal)
    for _ in polls(_START_S, 0.5):
        if not _succeeds("systemctl", "--quiet", "is-active", _NAME):
            break
        with suppress(OSError):
            list(agent.ask("127.0.0.1", token, ":", 5))
            return {"lacks": lacks}
    log = _command("journalctl", f"--identifier={_NAME}", "--lines=3", "--output=cat")
    return {"error": f"the benchmarks' server did not start: {' '.join(log.split())[-300:]}"}


def run(commands: dict[str, str], limit_s: int) -> dict[str, Any]:
    return job_pods.run(commands, limit_s, RUN / "token")


def main(action: str, **arguments: Any) -> Any:
    actions: list[Callable[..., Any]] = [prepare, pull, start, run, stop]
    try:
        return {each.__name__: each for each in actions}[action](**arguments)
    except OSError as error:
        return {"error": str(error)}
