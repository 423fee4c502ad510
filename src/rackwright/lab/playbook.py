"""Runs a playbook on the lab, and shows the stages of ``lab up``."""

import os
import re
import subprocess
import sys
import time
from typing import Any

from rackwright.base.cache import say
from rackwright.base.errors import RackwrightError
from rackwright.base.paths import content_root
from rackwright.lab import home

# A converge that outlived a killed `lab up` would hold the site's lock against the next one.
ENDS_WITH_US = ["setpriv", "--pdeathsig=TERM"]
IN_LAB = [*ENDS_WITH_US, sys.executable, "-m", "rackwright", "lab", "exec", "--"]
_PLAY = re.compile(r"PLAY \[(.+)\] \**")


class Stages:
    """Shows each stage as it starts, and its time when it ends."""

    def __init__(self) -> None:
        self.finished: list[dict[str, Any]] = []
        self._current: tuple[str, float] | None = None

    def begin(self, name: str | None) -> None:
        if self._current:
            seconds = round(time.monotonic() - self._current[1], 1)
            self.finished.append({"name": self._current[0], "duration_s": seconds})
            say(f"    {self._current[0]}: {seconds} s")
        self._current = (name, time.monotonic()) if name else None
        if name:
            say(f"==> {name}")


def run(stages: Stages, playbook: str, log_name: str, *options: str) -> None:
    """Run a playbook once, and show each of its plays as a stage."""
    command = ["ansible-playbook", "-i", str(home.site().folder), playbook, *options]
    env = {**os.environ, "ANSIBLE_NOCOLOR": "1", "ANSIBLE_STDOUT_CALLBACK": "default", "PYTHONUNBUFFERED": "1"}
    log, play = home.HOME / log_name, ""
    with (
        log.open("w", buffering=1) as copy,
        subprocess.Popen(
            [*IN_LAB, *command],
            cwd=content_root(),
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as ansible,
    ):
        for line in ansible.stdout or ():
            copy.write(line)
            if started := _PLAY.fullmatch(line.strip()):
                play = started[1]
            elif play and line.startswith("TASK ["):  # A play that is skipped has none.
                stages.begin(play)
                play = ""
    if ansible.returncode:
        raise RackwrightError(f"{playbook} failed. The end of {log}:\n{log.read_text()[-6000:]}")
