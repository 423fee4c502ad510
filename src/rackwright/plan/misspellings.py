"""Finds the names in a site's group_vars/ and host_vars/ that Ansible would pass over in silence."""

from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import yaml

from rackwright.base.paths import content_root
from rackwright.plan.core import Plan, make_plan
from rackwright.plan.inventory import make_inventory
from rackwright.site import Site
from rackwright.site.model import NodeState
from rackwright.site.problems import closest, suggest

_ENDINGS = (".yml", ".yaml", ".json")
_NEARLY = 0.9  # A site's own variables, for its hooks and templates, have names of any kind.


def role_variables() -> set[str]:
    files = content_root().glob("roles/*/meta/argument_specs.yml")
    specs = (yaml.load(file.read_bytes(), yaml.CBaseLoader) for file in files)
    return {name for spec in specs for entry in spec["argument_specs"].values() for name in entry["options"]}


def _variables_in(file: Path) -> list[str]:
    """Return nothing for a file that is encrypted whole, or that Ansible will refuse by itself."""
    try:
        variables = yaml.load(file.read_bytes(), yaml.CBaseLoader)
    except yaml.YAMLError:
        return []
    return list(variables) if isinstance(variables, dict) else []


def _misspelt(entry: Path, known: set[str]) -> Iterator[str]:
    for file in filter(Path.is_file, [entry, *sorted(entry.rglob("[!.]*"))]):
        for name in _variables_in(file):
            if name not in known and (meant := closest(name, known, _NEARLY)):
                yield f"{file}: no role has the variable '{name}'. Did you mean '{meant}'?"


def unread(site: Site, plan: Plan | None = None) -> Iterator[str]:
    """Yield a warning for each file of no group or host, and for each variable that is nearly a role's."""
    if not any(site.folder.glob("*_vars/*")):
        return
    inventory, known = make_inventory(plan or make_plan(site)), role_variables()
    groups = {"all", *inventory.groups, *(f"state_{state}" for state in get_args(NodeState))}
    hosts = {"localhost", *inventory.host_variables, *(node.name for node in site.nodes)}
    for kind, names in (("group", groups), ("host", hosts)):
        for entry in sorted(site.folder.glob(f"{kind}_vars/[!.]*[!~]")):
            if (name := entry.stem if entry.suffix in _ENDINGS else entry.name) in names:
                yield from _misspelt(entry, known)
            else:
                advice = suggest(name, sorted(names), "Rename it, or remove it.")
                yield f"{entry} is not read: the site has no {kind} '{name}'. {advice}"
