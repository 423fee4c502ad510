"""rackwright scale requests SITE."""

import argparse

from rackwright.base.errors import UsageError
from rackwright.cli.output import Commands, add_command, add_family, report
from rackwright.plan import make_plan, storage_variables
from rackwright.site import load_site
from rackwright.site.scale import Owner


def register(commands: Commands) -> None:
    add_command(add_family(commands, "scale", "Storage Scale"), "requests", requests, site=True, needs_toolchain=True)


def requests(options: argparse.Namespace) -> int:
    """print the commands that the admin of the owning cluster must run, for a site that may not"""
    from rackwright.adapters.scale import owner, remote, shell, stages
    from rackwright.state import users
    from rackwright.state.store import open_store

    plan = make_plan(load_site(options.site))
    scale = plan.cluster.storage.scale
    if not scale:
        raise UsageError(f"{options.site} has no storage.scale section")
    store = open_store(plan.cluster.state_url)
    key, name = store.read(stages.CLIENT_KEY), store.read(stages.CLIENT_NAME)
    if not key:
        raise UsageError("the client cluster has no key yet. Run site.yml first: it makes one, and stops at the mount.")
    request = owner.Request(
        Owner.model_validate(storage_variables.owner_layout(plan, scale)),
        storage_variables.client_name(plan, scale),
        remote.Key(key.decode(), cluster=name.decode() if name else None),
        [person.uid for person in users.everyone(plan)],
        dict.fromkeys(storage_variables.owner_secrets(plan), "ACCESS_KEY:SECRET_KEY") | {"authentication": "PASSWORD"},
    )
    changes = owner.differences(shell.Blank(), request)
    heading = [
        f"# For the admin of {scale.owner.cluster}: run these as root on one of its nodes. Skip what exists.",
        f"# Then send back {shell.PUBLIC_KEY}.",
    ]
    if scale.owner.pools:
        heading.append(
            f"# mmchpolicy replaces the whole policy: add the rules in `mmlspolicy {scale.owner.file_system} -L`."
        )
    if any(command.secret for command in changes.commands):
        heading.append("# The words in capitals in the files stand for secrets, which come separately.")
    script = "\n".join([*heading, "set -e", "umask 077", f"PATH=$PATH:{shell.BIN}", changes.script(secrets=True)])
    report(
        options, {"ok": True, "commands": [list(c.words) for c in changes.commands], "script": script}, script.rstrip()
    )
    return 0
