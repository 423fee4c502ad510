"""rackwright read TOOL FILE."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rackwright.base.errors import UsageError
from rackwright.cli.output import Commands, add_command, report, table
from rackwright.node.readers import READERS
from rackwright.site import InvalidSiteError
from rackwright.site.text import read_text

MAX_BYTES = 64 * 2**20
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def register(commands: Commands) -> None:
    parser = add_command(commands, "read", read)
    parser.add_argument("tool", metavar="TOOL", type=str.lower, choices=sorted(READERS), help=", ".join(READERS))
    parser.add_argument("file", metavar="FILE", help="the saved output, or - for standard input")


def _flatten(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flatten(item, f"{name}.{key}".lstrip("."))
    elif value:
        yield name, f"{value:.6g}" if isinstance(value, float) else str(value)


def saved_output(file: str) -> str:
    try:
        text = read_text(Path("/dev/stdin" if file == "-" else file), MAX_BYTES)
    except InvalidSiteError as error:
        raise UsageError(str(error)) from error
    return _COLOUR.sub("", text).replace("\N{NO-BREAK SPACE}", " ")  # What a terminal or a web page adds.


def read(options: argparse.Namespace) -> int:
    """read one tool's saved output; exit 1 if it shows an error or is cut short"""
    reading = READERS[options.tool](saved_output(options.file))
    summary = {"tool": options.tool, "ok": not reading.errors, "errors": reading.errors, **reading.figures}
    report(options, summary, table(_flatten(reading.figures)))
    for message in reading.errors:
        print(f"{options.file}: {message}", file=sys.stderr)
    return 1 if reading.errors else 0
