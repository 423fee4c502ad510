"""rackwright discover."""

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rackwright.acceptance.checks.check import printable
from rackwright.base.cache import say
from rackwright.base.errors import RackwrightError, UsageError
from rackwright.cli.describe import site_name, write_site
from rackwright.cli.output import Commands, add_command, report, table
from rackwright.fabric.audit import listing
from rackwright.plan import make_plan
from rackwright.site import load_site
from rackwright.site.fields import ACCOUNT
from rackwright.site.load import CABLES, DESCRIPTION, SHEET

if TYPE_CHECKING:
    from rackwright.operations.discover.found import Found


def register(commands: Commands) -> None:
    parser = add_command(commands, "discover", discover, needs_toolchain=True)
    parser.add_argument("folder", metavar="DIR", type=Path)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--hosts", metavar="NAMES", help="such as 'head,gpu[01-32]' or '10.0.0.[11-42]'")
    source.add_argument("--inventory", metavar="FILE", type=Path, help="an Ansible inventory")
    source.add_argument("--slurm", metavar="HOST", help="this host, and every node that its Slurm knows")
    parser.add_argument("--limit", metavar="PATTERN", help="with --inventory: only these hosts or groups")
    parser.add_argument("--user", help="the account to log in to. It needs sudo with no password")
    parser.add_argument(
        "--accept-new-host-keys", action="store_true", help="record the keys that ssh does not know yet"
    )
    parser.add_argument("--settings", metavar="FILE", type=Path, help="a part of cluster.yml, such as its targets")


def _probe(options: argparse.Namespace, state_url: str) -> "Found":
    from rackwright.adapters.remote import Undescribed
    from rackwright.operations.discover import logins, probing

    def reach(hosts: logins.Logins) -> Undescribed:
        user = {"ansible_user": options.user} if options.user else {}
        for own in hosts.values() if user else ():
            own.pop("ansible_user", None)
        return Undescribed({name: own | user for name, own in hosts.items()}, state_url, options.accept_new_host_keys)

    if options.inventory:
        hosts = logins.of_inventory(options.inventory, options.limit)
    elif options.hosts is not None:
        hosts = logins.of_ranges(options.hosts)
    else:
        head = logins.of_names([options.slurm], "--slurm")
        _, nodes = probing.scheduler_nodes(reach(head), "slurm", [options.slurm])
        hosts = logins.of_names([*nodes, options.slurm], f"Slurm on {options.slurm}")
    return probing.probe(reach(hosts), hosts, say)


def _summary(folder: Path) -> tuple[dict[str, Any], str]:
    plan = make_plan(load_site(folder))
    counts = {"nodes": len(plan.hosts), "switches": len(plan.wiring.switches), "cables": len(plan.wiring.cables)}
    rows = [("nodes", "role", "scheduler", "GPUs", "InfiniBand ports", "profile")]
    for group in plan.cluster.groups.values():
        hardware = plan.cluster.hardware(group)
        gpus = f"{hardware.gpus.count} x {hardware.gpus.model}" if hardware.gpus else "-"
        rows.append((group.nodes, group.role, group.scheduler or "-", gpus, str(len(hardware.hcas)), group.profile))
    return counts, f"Wrote {folder}: {', '.join(f'{count} {kind}' for kind, count in counts.items())}.\n{table(rows)}"


def discover(options: argparse.Namespace) -> int:
    """write a site from machines that run already, and change nothing on them"""
    from rackwright.operations.discover import description, site_files

    folder, name = options.folder, site_name(options.folder)
    if there := [file for file in (DESCRIPTION, SHEET, CABLES, "host_vars") if (folder / file).exists()]:
        raise UsageError(f"{folder / there[0]} exists. Name a new folder.")
    if options.limit and not options.inventory:
        raise UsageError("--limit needs --inventory")
    if options.user and not re.fullmatch(ACCOUNT, options.user):
        raise UsageError(f"--user {options.user[:80]!r} is no lower-case login name")
    settings = site_files.read_settings(options.settings) if options.settings else {}
    found = _probe(options, settings.get("state_url") or description.state_url(name))
    if not found.nodes:
        causes = listing(f"{host}: {cause}" for host, cause in found.unreachable.items())
        raise RackwrightError(printable(f"no host could be read. {causes}"))
    site = site_files.site_files(found, name, settings | ({"ssh_user": options.user} if options.user else {}))
    write_site(folder, site.files)
    counts, text = ({}, f"Wrote {folder}, which needs an edit:") if site.problems else _summary(folder)
    is_whole = not (found.unreachable or site.left_out or site.problems)
    answer = {"ok": is_whole, "folder": str(folder), **counts, "unreachable": found.unreachable}
    answer |= {"left_out": site.left_out, "problems": site.problems, "notes": site.notes}
    lines = [*site.problems, *(f"Note: {note}" for note in site.notes), f"Next: rackwright validate {folder}"]
    report(options, answer, "\n".join([text, *map(printable, lines)]))
    return 0 if is_whole else 1
