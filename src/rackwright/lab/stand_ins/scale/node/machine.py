"""A lab node, as the stand-in commands act on it."""

import fcntl
import json
import shlex
import shutil
import socket
import subprocess
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .cluster import PUBLIC_KEY
from .world import RefusalError, short

SHARED = Path("/var/lib/lab-scale")
"""All nodes see this folder: the state, a file that each daemon locks while it runs, and the file system."""
MEMBERSHIP = Path("/var/mmfs/gen/mmsdrfs")
NO_RDMA = Path("/run/lab-scale-no-rdma")


def _run(*command: object) -> None:
    done = subprocess.run(
        list(map(str, command)), stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    if done.returncode or done.stderr:
        raise RefusalError(f"{command[0]} {command[1]}: {(done.stderr or done.stdout).strip()}")


class Node:
    def __init__(self) -> None:
        self.host = short(socket.gethostname())

    def membership(self) -> str | None:
        return MEMBERSHIP.read_text() if MEMBERSHIP.exists() else None

    def tell(self, names: Iterable[str], *action: str) -> None:
        def one(name: str) -> None:
            if short(name) == self.host:
                return self.act(*action)
            try:
                return _run("ssh", name, "-oBatchMode=yes", shlex.join(["/usr/lpp/mmfs/bin/mmremote", *action]))
            except RefusalError:
                if action[0] != "leave":  # A node that is gone can be deleted.
                    raise

        with ThreadPoolExecutor() as pool:
            list(pool.map(one, names))

    def act(self, action: str, *operands: str) -> None:
        if action == "join":
            if self.membership() not in (None, operands[0]):
                raise RefusalError(f"Node {self.host} already belongs to a GPFS cluster.")
            self.write(PUBLIC_KEY, operands[1])
            self.write(str(MEMBERSHIP), operands[0])
        elif action == "leave":
            shutil.rmtree(MEMBERSHIP.parent)
        elif action == "mount" and not self.is_mounted(operands[0]):
            _run("mount", "--mkdir", "--bind", "--make-private", SHARED / "fs", operands[0])
        elif action in ("start", "stop"):
            _run("systemctl", action, "lab-mmfsd.service")

    def daemon(self, host: str) -> dict[str, str] | None:
        """The lock ends with the process, also when the node loses power."""
        try:
            with (SHARED / "daemons" / host).open() as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    return dict(json.load(file))
        except FileNotFoundError:
            pass
        return None

    def is_mounted(self, path: str) -> bool:
        return f" {path} " in Path("/proc/self/mountinfo").read_text()

    def has_rdma(self, port: str) -> bool:
        return Path("/sys/class/infiniband", port.replace("/", "/ports/")).exists() and not NO_RDMA.exists()

    def read(self, path: str) -> str:
        try:
            return Path(path).read_text()
        except OSError as error:
            raise RefusalError(f"Cannot read {path}.") from error

    def write(self, path: str, text: str) -> None:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)

    def make_folder(self, path: str) -> None:
        try:
            (SHARED / "fs" / path).mkdir(mode=0o700)
        except OSError as error:
            raise RefusalError(f"Cannot make the junction: {error.strerror}") from error
