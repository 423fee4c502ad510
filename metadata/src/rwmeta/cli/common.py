"""How a command is declared, and how it prints."""

import argparse
import json
import signal
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic_core import to_jsonable_python

from rwmeta.api import Link, Version
from rwmeta.client.core import Client, Which

if TYPE_CHECKING:
    from rwmeta.workflow.engine import Engine

T = TypeVar("T")
Option = tuple[str, dict[str, Any]]
MANY = {"action": "append", "default": []}
"""The settings of an option that may be repeated."""


class Run(argparse.Namespace):
    """The parsed options, with a client that connects when it is first used."""

    owns_process: bool = False

    @cached_property
    def client(self) -> Client:
        return Client(progress=True)

    def engine(self) -> "Engine":
        from rwmeta.workflow.engine import Engine

        engine = Engine(self.client, say, parallel=vars(self).get("parallel"), runner=vars(self).get("runner"))
        # Local tasks have process groups of their own, which a closed terminal or a CI's kill does not reach.
        for number in (signal.SIGTERM, signal.SIGHUP) if self.owns_process and engine.runner == "local" else ():
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, signal.default_int_handler)
        return engine

    def show(self, value: object, *lines: str) -> None:
        print(json.dumps(to_jsonable_python(value)) if self.json else "\n".join(map(printable, lines)))

    def show_each(self, values: Iterable[T], line: Callable[[T], str], none: str) -> None:
        """A list, printed as it arrives."""
        count = 0
        for count, value in enumerate(values, 1):
            if self.json:
                print("[" if count == 1 else ",", json.dumps(to_jsonable_python(value)), sep="")
            else:
                print(printable(line(value)))
        if self.json:
            print("]" if count else "[]")
        elif not count:
            print(none)


@dataclass
class Group:
    """Commands under one word. With no word, they stand at the top."""

    word: str = ""
    help: str = ""
    commands: dict[str, tuple[Callable[[Run], int | None], tuple[Option, ...]]] = field(default_factory=dict)

    def command(self, word: str, *options: Option) -> Callable[[Callable[[Run], int | None]], None]:
        """Declare a command. Its docstring is its help, and it may return an exit status."""
        return lambda function: self.commands.update({word: (function, options)})


def option(flag: str, help: str, **settings: Any) -> Option:
    return flag, {"help": help, **settings}


def number(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) < 2**31):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def bounded(kind: type[int] | type[float], least: float, most: float) -> object:
    def number(text: str) -> float:
        if not least <= kind(text) <= most:
            raise argparse.ArgumentTypeError(f"{text!r} is not between {least:g} and {most:g}")
        return kind(text)

    return number


def which(text: str) -> Which:
    return "production" if text == "production" else number(text)


def printable(text: str) -> str:
    """A file's name must not start a new line or steer the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def marks(version: Version | Link) -> str:
    """What an erasure has done to a version."""
    erased = f", {version.erased_files:,} erased" if version.erased_files else ""
    return erased + (", stale" if version.stale else "")


def say(message: str) -> None:
    """Write to standard error in one piece, since threads call this."""
    sys.stderr.write("".join(f"{printable(line)}\n" for line in message.split("\n")))
    sys.stderr.flush()


def log_line(line: str) -> None:
    """Print a line of a task's output. A progress bar's last state stands for all."""
    print(printable(line.rstrip("\r").rpartition("\r")[2].expandtabs()), flush=True)


NAME = option("--name", "the volume: NAME, or TEAM/NAME for one that another team shares", required=True)
VERSION = option("--version", "a number, or `production`; default: the latest", type=which)
