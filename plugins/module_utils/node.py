"""The frame of every Rackwright module: read the state, list the differences, apply them unless checking."""

import fcntl
import os
import shlex
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from ansible.module_utils.basic import AnsibleModule

from .waiting import polls

STATE = Path("/var/lib/rackwright")
LOCK = Path("/run/rackwright.lock")
_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
T = TypeVar("T")
_commands: list[str] = []
"""What this module has run. Secrets go to a command by its input or its environment, so none is here."""


class RefusalError(Exception):
    """Fails the task with this message."""


def run(
    command: Sequence[object],
    *,
    check: bool = True,
    stdin: str = "",
    env: dict[str, str] | None = None,
    timeout: int = 300,
) -> "subprocess.CompletedProcess[str]":
    words = [str(word) for word in command]
    if (line := shlex.join(words)) not in _commands[-1:]:  # A wait repeats one command.
        _commands.append(line)
    full = {"PATH": _PATH, **os.environ, "LC_ALL": "C", **(env or {})}
    try:
        done = subprocess.run(
            words, input=stdin, capture_output=True, text=True, env=full, timeout=timeout, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise RefusalError(f"`{' '.join(words)}` did not run to its end: {error}") from error
    if check and done.returncode:
        raise RefusalError(f"`{' '.join(words)}` failed: {(done.stderr.strip() or done.stdout.strip())[-2000:]}")
    return done


def retry(attempt: Callable[[], T], seconds: float, complaint: str) -> T:
    """Repeat an attempt until it succeeds, and return its result."""
    for _ in polls(seconds):
        try:
            return attempt()
        except (RefusalError, OSError) as error:
            last = error
    raise RefusalError(f"{complaint}: {last}") from last


class Work:
    """Collects what a module changes, or would change. ``changed`` is true exactly when the diff is not empty."""

    def __init__(self, check_mode: bool) -> None:
        self.check_mode = check_mode
        self.diffs: list[dict[str, str]] = []
        self.warnings: list[str] = []
        self.results: dict[str, Any] = {}

    def change(self, what: object, before: str, after: str) -> bool:
        """Record one difference, and return whether to apply it."""
        texts = [text if not text or text.endswith("\n") else f"{text}\n" for text in (before, after)]
        self.diffs.append(
            {"before_header": str(what), "after_header": str(what), "before": texts[0], "after": texts[1]}
        )
        return not self.check_mode


def main(arguments: dict[str, Any], converge: Callable[[dict[str, Any], Work], None], **options: Any) -> None:
    module = AnsibleModule(arguments, supports_check_mode=True, **options)
    work = Work(module.check_mode)
    os.umask(0o022)
    if not module.check_mode:
        # A module outlives a controller that was killed. The next run's waits here until it ends.
        fcntl.flock(os.open(LOCK, os.O_CREAT | os.O_RDWR, 0o600), fcntl.LOCK_EX)
    shown = {"commands": _commands} if module._verbosity >= 3 else {}
    try:
        converge(module.params, work)
    except (RefusalError, OSError) as error:
        module.fail_json(msg=str(error), changed=bool(work.diffs), **shown)
    for warning in work.warnings:
        module.warn(warning)
    module.exit_json(changed=bool(work.diffs), diff=work.diffs, **shown, **work.results)
