"""How the other modules see a cluster, and what they return."""

import re
import shlex
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from rackwright.base.errors import RackwrightError
from rackwright.base.waiting import polls
from rackwright.node.readers.gpfs import Row, tables

BIN = "/usr/lpp/mmfs/bin"
TEMPORARY = "/var/mmfs/tmp"
PUBLIC_KEY = "/var/mmfs/ssl/id_rsa.pub"
NOT_INSTALLED = 127
# A listing of nothing is a failure to most of these commands.
_NOTHING = r"(?i)there (are|is) no |\bno [\w -]*(found|defined|exist|installed|snapshots)|not belong to a GPFS cluster"


class ScaleError(RackwrightError):
    """A command failed, or a change is refused."""


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    file: tuple[str, str] | None = None
    """The path and the text of a file that it reads."""
    secret: bool = False
    """Whether that text must stay out of diffs, and be erased afterwards."""
    starts: tuple[str, ...] = ()
    """The nodes that must be active before the next command."""

    def __str__(self) -> str:
        return shlex.join(self.words)

    def shown(self, secrets: bool) -> str:
        if not self.file or (self.secret and not secrets):
            return f"{self}\n"
        path, text = self.file
        end = "END"
        while end in text:
            end += "_"
        return f"cat >{shlex.quote(path)} <<'{end}'\n{text.rstrip()}\n{end}\n{self}\n"


@dataclass
class Changes:
    commands: list[Command] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, *words: str, file: tuple[str, str] | None = None, secret: bool = False) -> None:
        self.commands.append(Command(words, file, secret))

    def script(self, secrets: bool = False) -> str:
        return "".join(command.shown(secrets) for command in self.commands)


class Shell(ABC):
    """Root on one node."""

    start_seconds = 600

    @abstractmethod
    def run(self, *words: str) -> tuple[int, str]:
        """Run one of Scale's commands, and return its status and all its output."""

    @abstractmethod
    def read(self, path: str) -> str: ...

    @abstractmethod
    def write(self, path: str, text: str) -> None:
        """Only root may read the file."""

    def is_mounted(self, path: str) -> bool:
        return False

    def ask(self, *words: str) -> str:
        """The output of a command that changes nothing, which is empty if there is nothing to list."""
        status, output = self.run(*words)
        if status == NOT_INSTALLED or (status and re.search(_NOTHING, output)):
            return ""
        if status:
            raise ScaleError(f"`{shlex.join(words)}` failed: {output.strip()[-1500:]}")
        return output

    def tables(self, *words: str) -> dict[str, list[Row]]:
        found, errors = tables(self.ask(*words, "-Y"))
        if errors:
            raise ScaleError(f"cannot read `{shlex.join(words)} -Y`: {errors[0]}")
        return {name.partition(":")[2]: rows for name, rows in found.items()}

    def rows(self, *words: str) -> list[Row]:
        """Of a command that prints one table."""
        return next(iter(self.tables(*words).values()), [])

    def apply(self, changes: Changes) -> None:
        for command in changes.commands:
            try:
                if command.file:
                    self.write(*command.file)
                status, output = self.run(*command.words)
            finally:
                if command.file and command.secret:
                    self.write(command.file[0], "")
            if status:
                raise ScaleError(f"`{command}` failed: {output.strip()[-1500:]}")
            self.await_active(command.starts)

    def await_active(self, nodes: tuple[str, ...]) -> None:
        if not nodes:
            return
        for _ in polls(self.start_seconds, every=2):
            late = [row for row in self.rows("mmgetstate", "-N", ",".join(nodes)) if row["state"] != "active"]
            if not late:
                return
        states = ", ".join(f"{row['nodeName']} is {row['state']}" for row in late)
        raise ScaleError(f"after {self.start_seconds} s, {states}. See /var/adm/ras/mmfs.log.latest there.")


class Blank(Shell):
    """A cluster that has nothing of ours, for the commands that a site's storage admin is sent."""

    def run(self, *words: str) -> tuple[int, str]:
        return 0, ""

    def read(self, path: str) -> str:
        return ""

    def write(self, path: str, text: str) -> None:
        raise ScaleError("nothing can be written to a cluster that is only described")


def column(row: Row, number: int) -> str:
    """The field that `cut -d: -f NUMBER` gives, where IBM's own scripts show the place and nothing the name."""
    return list(row.values())[number - 7]


def listed(text: str) -> list[str]:
    return re.findall(r"[^,;\s]+", text)
