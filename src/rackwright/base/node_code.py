"""Finds the files that a node needs to run one of our Python modules. Services and probes are both shipped this way."""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from rackwright.base.paths import PACKAGE, content_root

_HELPERS = "ansible.module_utils"
"""Ansible's name for plugins/module_utils. Node code keeps it, so that it shares those helpers with our modules."""


def _source(module: str) -> Path | None:
    """Return the module's file, or None if it is not ours, or is a name inside a module."""
    package, _, name = module.rpartition(".")
    top, *parts = module.split(".")
    if package == _HELPERS:
        places = [content_root() / f"plugins/module_utils/{name}.py"]
    elif top == "rackwright":
        places = [PACKAGE.joinpath(*parts, "__init__.py"), PACKAGE.joinpath(*parts).with_suffix(".py")]
    else:
        return None
    return next((place for place in places if place.is_file()), None)


def _imports(text: str) -> Iterator[str]:
    for statement in ast.walk(ast.parse(text)):
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            yield from (f"{statement.module}.{alias.name}" for alias in statement.names)


@cache
def files(module: str) -> dict[str, str]:
    """Return the text of the module and of all ours that it imports, by their paths below a folder of sys.path.

    A module's data goes along if it is a JSON file of the same name.
    """
    if not _source(module):
        raise ValueError(f"Rackwright has no module {module}")
    found, seen, waiting = {}, set(), [module]
    while waiting:
        if not (name := waiting.pop()) or name in seen:
            continue
        seen.add(name)
        waiting.append(name.rpartition(".")[0])
        if source := _source(name):
            path = name.replace(".", "/") + ("/__init__" if source.name == "__init__.py" else "")
            for file in filter(Path.is_file, (source, source.with_suffix(".json"))):
                found[path + file.suffix] = file.read_text(encoding="utf-8")
            waiting += _imports(found[f"{path}.py"])
    if _HELPERS in seen:
        found |= dict.fromkeys(("ansible/__init__.py", "ansible/module_utils/__init__.py"), "# By Rackwright.\n")
    return dict(sorted(found.items()))
