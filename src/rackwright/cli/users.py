"""rackwright people."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from rackwright.base.errors import UsageError
from rackwright.base.files import creating
from rackwright.cli.output import Commands, add_command, add_family, report, table
from rackwright.plan import make_plan
from rackwright.site import load_site


def register(commands: Commands) -> None:
    family = add_family(commands, "people", "list the teams' members, and hand out or revoke their credentials")
    add_command(family, "list", list_users, site=True, needs_toolchain=True)
    parser = add_command(family, "credentials", credentials, site=True, needs_toolchain=True)
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--to", metavar="FILE", type=Path, required=True, help="a new file")
    parser = add_command(family, "revoke", revoke, site=True, needs_toolchain=True)
    parser.add_argument("name", metavar="NAME")


def list_users(options: argparse.Namespace) -> int:
    """list who is in a team; a directory's users as the last converge saw them"""
    from rackwright.state import users

    members = [person for person in users.everyone(make_plan(load_site(options.site))) if person.teams]
    text = table((person.name, person.uid, ", ".join(person.teams)) for person in members)
    report(options, {"ok": True, "people": list(map(asdict, members))}, text or "Nobody is in a team.")
    return 0


def credentials(options: argparse.Namespace) -> int:
    """write the file that a person imports with `rwmeta login`"""
    from rackwright.operations.deploy import credentials
    from rackwright.state import users

    plan = make_plan(load_site(options.site))
    if not plan.has_door:
        raise UsageError(
            f"{options.site} has no ingress proxy: that needs a managed Kubernetes, and layers.door not off"
        )
    document = credentials.of(plan, users.member(plan, options.name))
    try:
        with creating(options.to, 0o600) as file:
            file.write(json.dumps(document, indent=1).encode())
    except OSError as error:
        raise UsageError(f"cannot make {options.to}: {error.strerror}") from None
    lasts = f" Its kubeconfig lasts until {document['expires'][:10]}." if document["expires"] else ""
    value = {"ok": True, "file": str(options.to), "expires": document["expires"]}
    report(options, value, f"Give {options.to} to {options.name} alone.{lasts}")
    return 0


def revoke(options: argparse.Namespace) -> int:
    """end a person's credentials at the next run, as for a lost laptop, and keep them in their teams"""
    from rackwright.state import users

    plan = make_plan(load_site(options.site))
    users.revoke(plan, users.member(plan, options.name).name)
    text = f"The file of {options.name} works until site.yml and `rackwright pulumi` have run. Then make a new one."
    report(options, {"ok": True, "name": options.name}, text)
    return 0
