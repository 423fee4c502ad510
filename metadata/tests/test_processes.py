"""A task that is ended does nothing more."""

import os
import signal
import subprocess
import time
from pathlib import Path

from helpers import until
from rwmeta.workflow import processes


def test_a_shell_runs_no_further_command_when_its_child_is_ended(monkeypatch):
    script = "sh -c 'echo $$ > child; exec sleep 600'; touch went-on"
    shell = subprocess.Popen(["sh", "-c", script], process_group=0)
    child = int(until(lambda: Path("child").exists() and Path("child").read_text()))
    kill = os.kill

    def late_for_the_shell(target, number):
        """The worst order, for a caller that signals the processes one by one."""
        if (target, number) == (shell.pid, signal.SIGTERM):
            kill(child, number)
            time.sleep(1)
        kill(target, number)

    monkeypatch.setattr(os, "kill", late_for_the_shell)
    processes.end([shell])
    assert (shell.returncode, Path("went-on").exists()) == (-signal.SIGTERM, False)
