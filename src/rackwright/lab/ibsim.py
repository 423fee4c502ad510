"""Runs ibsim, and the real OpenSM and diagnostics on it, from a root of their own.

They come from Debian 13, because older ibsim releases turn NDR into SDR without a word.
"""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rackwright.base.errors import RackwrightError
from rackwright.lab import image
from rackwright.lab.home import run

PACKAGES = ("base-files", "coreutils", "ibsim-utils", "infiniband-diags", "libumad2sim0", "opensm")
PRELOAD = "/usr/lib/x86_64-linux-gnu/umad2sim/libumad2sim.so"
_PROMPT = b"sim> "
_MORTAL = ("setpriv", "--pdeathsig=KILL")


def tools() -> Path:
    return image.extracted(PACKAGES)


class Simulator:
    """With an ``address``, it serves other hosts in this network namespace. Without, it has a namespace to itself.

    Its own programs use that address too: a client slot that has once answered on loopback can reach no other host.
    """

    def __init__(self, netfile: str, name: str, address: str | None = None) -> None:
        self._root, self._address, remote = tools(), address, address is not None
        self.inside = Path("/tmp", name)
        """Where the programs see ``folder``, which is their working directory."""
        self.folder = self._root / "tmp" / name
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        (self.folder / "net").write_text(netfile)
        limits = ("-N", 20_000, "-S", 3000, "-P", 200_000) if len(netfile) > 100_000 else ()
        command = [
            *self._in_root(*(() if remote else ("--net",))),
            "/usr/bin/ibsim",
            "-s",
            *limits,
            *(["-r"] if remote else []),
        ]
        with (self.folder / "log").open("wb") as log:
            self._process = subprocess.Popen(
                [*map(str, command), "net"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, bufsize=0
            )
        self._answer()
        self.console("Attached")  # It opens its sockets after the first prompt.

    def _in_root(self, *options: str) -> list[str]:
        return [*_MORTAL, "unshare", *options, f"--root={self._root}", f"--wd={self.inside}"]

    def _answer(self) -> str:
        answer = b""
        while not answer.endswith(_PROMPT):
            more = self._process.stdout.read(4096) if self._process.stdout else b""
            if not more:
                raise RackwrightError(f"ibsim ended:\n{(self.folder / 'log').read_text()[-2000:]}")
            answer += more
        return answer.removesuffix(_PROMPT).decode()

    def console(self, command: str) -> str:
        if self._process.stdin:
            self._process.stdin.write(f"{command}\n".encode())
        return self._answer()

    def command(self, at: str, *words: object) -> list[str]:
        """The command line that runs a program on the device that ibsim calls ``at``."""
        join = [] if self._address else ["nsenter", f"--target={self._process.pid}", "--net"]
        settings = [f"LD_PRELOAD={PRELOAD}", f"SIM_HOST={at}", "OSM_CACHE_DIR=.", "OSM_TMP_DIR=.", "PATH=/usr/sbin"]
        settings += [f"IBSIM_SERVER_NAME={self._address}"] if self._address else []
        return [*join, *self._in_root(), "/usr/bin/env", *settings, *map(str, words)]

    def run(self, at: str, *words: object) -> str:
        return run(*self.command(at, *words))

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        shutil.rmtree(self.folder)


@contextmanager
def simulate(netfile: str) -> Iterator[Simulator]:
    """A fabric that nothing else can reach. It needs root, but no lab."""
    simulator = Simulator(netfile, Path(tempfile.mkdtemp(dir=tools() / "tmp")).name)
    try:
        yield simulator
    finally:
        simulator.close()
