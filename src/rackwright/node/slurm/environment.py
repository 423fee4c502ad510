"""Gives each task the site's settings, and this node's adapters for NCCL and UCX. Containers get them that way too."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

_FILES = (Path("/etc/nccl.conf"), Path("/etc/ucx/ucx.conf"))
_GIVEN = "RACKWRIGHT_DEFAULTS"


def exports(defaults: Mapping[str, str], env: Mapping[str, str]) -> Iterator[str]:
    """Yield the lines of a TaskProlog. A job's own value wins, but not one that it inherits from another node."""
    inherited = json.loads(env.get(_GIVEN, "{}"))
    own = {name for name in env if inherited.get(name) != env[name]}
    given = {name: value for name, value in defaults.items() if name not in own}
    yield from (f"unset {name}" for name in inherited if name not in own and name not in given)
    yield from (f"export {name}={value}" for name, value in (given | {_GIVEN: json.dumps(given)}).items())


def of_node() -> dict[str, str]:
    text = "\n".join(file.read_text() for file in _FILES if file.exists())
    return dict(re.findall(r"^((?:NCCL|UCX)_\w+)=(.*)$", text, re.MULTILINE))


def main(settings: dict[str, Any]) -> None:
    print("\n".join(exports(of_node() | settings["environment"], os.environ)))
