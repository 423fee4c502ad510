"""Asks a fabric about itself through infiniband-diags. It changes nothing.

Validation sends this file to the nodes too, so it imports only the standard library.
"""

import re
import subprocess
from collections.abc import Iterable
from typing import Any

STATES = {0: "not active", 1: "discovering", 2: "standby", 3: "master"}


class FabricError(Exception):
    """A tool gave no answer."""


def ask(port: dict[str, Any], tool: str, *arguments: object, seconds: int = 20) -> "subprocess.CompletedProcess[str]":
    command = [tool, "-C", port["device"], "-P", str(port["port"]), *map(str, arguments)]
    try:
        return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=seconds, check=False)
    except FileNotFoundError as error:
        raise FabricError(f"{tool} is missing: install infiniband-diags") from error
    except subprocess.TimeoutExpired as error:
        raise FabricError(f"{tool} gave no answer within {seconds} s") from error


def dump(port: dict[str, Any]) -> str:
    done = ask(port, "ibnetdiscover", seconds=300)
    if done.returncode:
        raise FabricError(f"ibnetdiscover failed on {port['device']}: {done.stderr.strip()[-300:]}")
    return done.stderr + done.stdout


def managers(port: dict[str, Any], expected: Iterable[int] = ()) -> list[dict[str, Any]]:
    """The subnet managers that answer, of those that the master lists and at the ``expected`` LIDs.

    Its list can hold one that has died, and lacks one that started during its first sweep.
    """
    listed = re.findall(r"^\s*LID\.+(\d+)", ask(port, "saquery", "SMIR").stdout, re.MULTILINE)
    found = {}
    for lid in [None, *listed, *expected]:
        answer = ask(port, "sminfo", *filter(None, [lid])).stdout
        if info := re.search(r"sm lid (\d+) sm guid (0x[0-9a-f]+),.* priority (\d+) state ([0-3])", answer):
            guid = f"{int(info[2], 16):#018x}"
            found[guid] = {"guid": guid, "lid": int(info[1]), "priority": int(info[3]), "state": STATES[int(info[4])]}
    return list(found.values())
