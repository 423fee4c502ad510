"""What a change would do to each site, from the descriptions alone: it needs no secret and asks no host."""

import io
import os
import tarfile
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from rackwright.operations.automation import git
from rackwright.plan import Plan, make_plan
from rackwright.plan.export import host_json
from rackwright.plan.inventory import make_inventory
from rackwright.site import InvalidSiteError, load_site
from rackwright.site.load import DESCRIPTION

SITES = "inventory"
_DEPLOYED = ("site.yml", "ansible.cfg", "roles", "playbooks", "plugins", "pulumi", "charts", "src", "metadata/src")
_MOST_NAMES = 12


def site_folders(checkout: Path) -> list[Path]:
    return sorted(file.parent for file in checkout.glob(f"{SITES}/*/{DESCRIPTION}"))


def _some(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(names[:_MOST_NAMES]) + (
        f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    )


def _differences(old: Any, new: Any, place: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _differences(old.get(key), new.get(key), f"{place}.{key}".lstrip("."))
    elif isinstance(old, dict) or isinstance(new, dict):
        yield f"{place} is {'new' if old is None else 'removed'}"
    elif old != new:
        shown = [_some(map(str, v)) if isinstance(v, list) else "" if v is None else str(v) for v in (old, new)]
        yield f"{place}: {shown[0] or 'none'} -> {shown[1] or 'none'}"


def _added_and_removed(what: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    for word, these, those in (("added", new, old), ("removed", old, new)):
        if names := [name for name in these if name not in those]:
            yield f"{what} {word} ({len(names)}): {_some(names)}"


def _variables(plan: Plan) -> dict[str, dict[str, Any]]:
    """Of each host that a converge touches."""
    inventory = make_inventory(plan)
    hosts = [
        name for group in ("state_in_service", "layer_switches", "role_scale_owner") for name in inventory.groups[group]
    ]
    found = {host: dict(inventory.group_variables["all"]) for host in hosts}
    for group, members in inventory.groups.items():
        for host in found.keys() & members:
            found[host] |= inventory.group_variables.get(group, {})
    return {host: values | inventory.host_variables[host] for host, values in found.items()}


def _cables(plan: Plan) -> dict[str, None]:
    return {f"{a.device}:{a.port} to {b.device}:{b.port} at {rate}": None for a, b, rate, _ in plan.wiring.cables}


def _targets(plan: Plan) -> dict[str, str]:
    return {name: f"{target.value:.4g} {target.unit}" for name, target in plan.targets.items()}


def between(old: Plan, new: Plan) -> Iterator[str]:
    yield from _differences(old.cluster.model_dump(mode="json"), new.cluster.model_dump(mode="json"))
    for name in (name for name in new.hosts if name in old.hosts):
        for difference in _differences(host_json(old, old.hosts[name]), host_json(new, new.hosts[name])):
            yield f"{name}: {difference}"
    before, after = _variables(old), _variables(new)
    yield from _added_and_removed("hosts in service", before, after)
    yield from _added_and_removed("switches", old.wiring.switches, new.wiring.switches)
    yield from _added_and_removed("cables", _cables(old), _cables(new))
    yield from (f"the target {line}" for line in _differences(_targets(old), _targets(new)))
    touched: dict[str, list[str]] = defaultdict(list)
    for host in (host for host in after if host in before):
        for name in before[host] | after[host]:
            if name != "rackwright_host" and before[host].get(name) != after[host].get(name):
                touched[name].append(host)
    yield from (f"the variable {name} changes on {_some(hosts)}" for name, hosts in touched.items())


def _of_site(old: Path, new: Path, files: list[str]) -> list[str]:
    if not (new / DESCRIPTION).exists():
        return ["It is no longer described. Its hosts are left as they are."]
    plan = make_plan(load_site(new))
    if not (old / DESCRIPTION).exists():
        return [f"It is new, with {len(plan.in_service())} nodes in service and {len(plan.wiring.cables)} cables."]
    try:
        lines = list(between(make_plan(load_site(old)), plan))
    except InvalidSiteError:
        lines = ["Its description had problems before, so the two cannot be compared."]
    compared = (DESCRIPTION, "nodes.csv", "nodes.xlsx", "cables.csv", "cables.xlsx")
    others = [file for file in files if file.lower() not in compared]
    return lines + ([f"files changed: {_some(others)}"] if others else [])


def since(checkout: Path, revision: str) -> dict[str, Any]:
    """From where the checkout parted from ``revision``, to its files as they are. Today's code plans both."""
    if revision:
        base = git.answer(checkout, "merge-base", git.commit(checkout, revision), "HEAD")
    else:
        base = git.answer(checkout, "hash-object", "-t", "tree", os.devnull)
    listings = (
        ("diff", "--name-only", "--no-renames", "-z", base),
        ("ls-files", "--others", "--exclude-standard", "-z"),
    )
    files = [Path(name) for listing in listings for name in git.answer(checkout, *listing).split("\0") if name]
    with tempfile.TemporaryDirectory() as scratch:
        if git.answer(checkout, "ls-tree", base, SITES):
            with tarfile.open(fileobj=io.BytesIO(git.git(checkout, "archive", base, SITES))) as archive:
                archive.extractall(scratch, filter="data")
        sites = {}
        for name in sorted({folder.name for top in (checkout, Path(scratch)) for folder in site_folders(top)}):
            folder = Path(SITES, name)
            own = [str(file.relative_to(folder)) for file in files if file.is_relative_to(folder)]
            sites[name] = _of_site(scratch / folder, checkout / folder, own)
    deployed = [file for file in files if any(map(file.is_relative_to, _DEPLOYED))]
    code = sorted({"/".join(file.parts[: 3 if file.parts[0] == "src" else 2]) for file in deployed})
    return {"ok": True, "since": base if revision else None, "sites": sites, "code": code}


def text(found: dict[str, Any]) -> str:
    lines = [f"Since {found['since'][:12]}:" if found["since"] else "With nothing deployed before:"]
    for site, changes in found["sites"].items():
        lines += ["", site, *(f"  {line}" for line in changes or ["Its description is the same."])]
    if found["code"]:
        lines += ["", "Code that runs on every site has changed. `site.yml --check --diff` shows what that does:"]
        lines += [f"  {part}" for part in found["code"]]
    return "\n".join(lines)
