"""Commit-confirm: the node undoes them by itself unless the controller gets back in and confirms."""

import shlex
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from . import files
from .node import LOCK, STATE, run

UNITS = Path("/etc/systemd/system")


class CommitConfirm:
    def __init__(self, name: str) -> None:
        self.folder: Path = STATE / "trials" / name
        self.script: Path = self.folder / "undo"
        self.unit = f"rackwright-undo-{name}"

    def is_open(self) -> bool:
        return self.script.exists()

    def open(self, paths: Iterable[Path], apply: Sequence[Sequence[str]], seconds: int) -> None:
        """Save ``paths`` and start the clock. A change that is open already keeps the files that it saved."""
        if not self.is_open():
            shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        steps = self.folder / "restore"
        lines = steps.read_text().splitlines() if steps.exists() else []
        for path in paths:
            if not any(shlex.split(line)[-1] == str(path) for line in lines):
                saved, found = self.folder / f"saved-{len(lines)}", files.read(path)
                files.write(saved, found)
                lines.append(shlex.join(["cp", "-p", str(saved), str(path)] if found else ["rm", "-f", str(path)]))
        files.write(steps, files.File("".join(f"{line}\n" for line in lines).encode()))
        script = [f". {steps}", *map(shlex.join, apply), f"systemctl disable {self.unit}.timer", f"rm -r {self.folder}"]
        files.write(self.script, files.File("".join(f"{line}\n" for line in script).encode()))

        # Real units, since a transient timer would not survive a reboot. The lock is the modules' own.
        units = {
            "service": f"[Service]\nType=oneshot\nExecStart=/usr/bin/flock {LOCK} /bin/sh {self.script}\n",
            "timer": f"[Timer]\nOnActiveSec={seconds}\nAccuracySec=1\n[Install]\nWantedBy=timers.target\n",
        }
        for kind, text in units.items():
            description = "[Unit]\nDescription=Undo a change that Rackwright has not confirmed\n"
            files.write(UNITS / f"{self.unit}.{kind}", files.File((description + text).encode()))
        run(["systemctl", "enable", f"{self.unit}.timer"])
        run(["systemctl", "restart", f"{self.unit}.timer"])

    def close(self) -> None:
        """Keep the files as they are now."""
        self.script.unlink(missing_ok=True)
        run(["systemctl", "disable", "--now", "--no-reload", f"{self.unit}.timer"])
        shutil.rmtree(self.folder)
