"""Finds the files that a node needs to run one of our Python modules. Services and probes are both shipped this way."""

import ast
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name

from rackwright.base.paths import PACKAGE

_OURS = ("rackwright", "ansible_collections")
"""Node code shares the collection's module_utils with our modules."""


def imports(text: str, package: str) -> Iterator[str]:
    """Yield the full name of all that a module of this package imports."""
    for statement in ast.walk(ast.parse(text, feature_version=(3, 10))):
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            source = resolve_name("." * statement.level + (statement.module or ""), package)
            yield from (f"{source}.{alias.name}" for alias in statement.names)


def _own_files(module: str) -> dict[str, str]:
    """Return nothing if the module is not ours, or is a name inside a module."""
    if module.partition(".")[0] not in _OURS:
        return {}
    path = module.replace(".", "/")
    names = (f"{path}/__init__.py", f"{path}.py", f"{path}.json")
    found = {name: file.read_text(encoding="utf-8") for name in names if (file := PACKAGE.parent / name).is_file()}
    # A collection's folders have no __init__.py, and a folder in a ZIP file needs one.
    return found or ({names[0]: "# By Rackwright.\n"} if (PACKAGE.parent / path).is_dir() else {})


@cache
def files(module: str) -> dict[str, str]:
    """Return the text of the module and of all ours that it imports, by their paths below a folder of sys.path.

    A module's data goes along if it is a JSON file of the same name.
    """
    if not _own_files(module):
        raise ValueError(f"Rackwright has no module {module}")
    found, seen, waiting = {}, set(), [module]
    while waiting:
        if not (name := waiting.pop()) or name in seen:
            continue
        seen.add(name)
        waiting.append(name.rpartition(".")[0])
        for path, text in _own_files(name).items():
            found[path] = text
            if path.endswith(".py"):
                waiting += imports(text, path.rpartition("/")[0].replace("/", "."))
    return dict(sorted(found.items()))
