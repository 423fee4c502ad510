"""The commands that the Jenkinsfile runs."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from rackwright.base.errors import UsageError
from rackwright.cli.output import Commands, add_command, add_family, report, table
from rackwright.plan import make_plan
from rackwright.site import Site, load_site
from rackwright.site.automation import Automation

if TYPE_CHECKING:
    from rackwright.adapters.awx import Api
    from rackwright.operations.automation.objects import Objects


def register(commands: Commands) -> None:
    parser = add_command(commands, "changes", changes, needs_toolchain=True)
    parser.add_argument("--since", metavar="REVISION", default="origin/main", help="default: origin/main; empty: all")
    family = add_family(commands, "awx", "set AWX up for a site, and run its workflow")
    add_command(family, "sites", sites)
    applying = add_command(family, "apply", apply, site=True, needs_toolchain=True)
    applying.add_argument("--check", action="store_true", help="change nothing, and exit 1 if anything would change")
    running = add_command(family, "run", run, site=True, needs_toolchain=True)
    running.add_argument("--before-pulumi", action="store_true", help="validate only what does not run in Kubernetes")
    for parser in (applying, running):
        parser.add_argument("--commit", default="HEAD", help="refuse a checkout that holds anything else")
    add_command(commands, "rebuild", rebuild, site=True, needs_toolchain=True)


def _settings(site: Site) -> Automation:
    if not site.cluster.automation:
        raise UsageError(f"{site.folder} has no automation section")
    return site.cluster.automation


def changes(options: argparse.Namespace) -> int:
    """say what this checkout would change at each site under inventory/"""
    from rackwright.operations.automation import changes, git

    found = changes.since(git.root(Path.cwd()), options.since)
    report(options, found, changes.text(found))
    return 0


def sites(options: argparse.Namespace) -> int:
    """list the sites under inventory/ that have an automation section, with what each needs of a pipeline"""
    from rackwright.operations.automation import changes, git

    found = {}
    for folder in changes.site_folders(git.root(Path.cwd())):
        plan = make_plan(load_site(folder))
        if settings := plan.cluster.automation:
            if folder.name != plan.cluster.name:
                raise UsageError(f"rename {folder} to {plan.cluster.name}: Jenkins finds its credentials by that name")
            needs = {"s3": plan.cluster.state_url.startswith("s3:"), "pulumi": plan.deploys}
            found[folder.name] = [word for word, is_so in (needs | {"rebuild": settings.rebuild_as}).items() if is_so]
    report(options, {"ok": True, "sites": found}, "\n".join(" ".join([name, *found[name]]) for name in found))
    return 0


def _connect(options: argparse.Namespace, check: bool) -> tuple["Api", "Objects", str]:
    from rackwright.adapters.awx import Api
    from rackwright.operations.automation import git
    from rackwright.operations.automation.objects import Objects

    site = load_site(options.site)
    settings, checkout = _settings(site), git.root(site.folder)
    commit = git.require_clean(checkout, options.commit)
    awx = Api(settings.awx_url, site.folder / settings.ca_file if settings.ca_file else None)
    return awx, Objects(awx, site, settings, checkout, check), commit


def _fill_in(objects: "Objects") -> str:
    return f"Fill in these credentials in AWX: {', '.join(objects.empty_credentials)}"


def apply(options: argparse.Namespace) -> int:
    """make AWX's objects for the site, and hold them at this checkout's commit"""
    _, objects, commit = _connect(options, options.check)
    objects.apply(commit)
    ok, empty = not (options.check and objects.changes), objects.empty_credentials
    lines = [
        *objects.changes,
        f"AWX {'runs' if ok else 'would run'} {commit}.",
        *([_fill_in(objects)] if empty else []),
    ]
    value = {"ok": ok, "commit": commit, "changes": objects.changes, "empty_credentials": empty}
    report(options, value, "\n".join(lines))
    return 0 if ok else 1


def run(options: argparse.Namespace) -> int:
    """apply, then launch the workflow (check, approve, converge, validate) and follow it"""
    from rackwright.operations.automation import workflow

    def say(line: str) -> None:
        print(line, file=sys.stderr, flush=True)

    awx, objects, commit = _connect(options, check=False)
    template = objects.apply(commit)
    for change in objects.changes:
        say(change)
    if objects.empty_credentials:
        say(_fill_in(objects))  # It goes on, since the templates may hold others in their place.
    assert template
    answers = {"validate_level": "quick", "validate_scope": "hosts" if options.before_pulumi else "all"}
    ended = workflow.run(awx, template, commit, answers, say)
    report(options, ended | {"commit": commit}, f"{table(ended['steps'].items())}\n{ended['status']}: {ended['url']}")
    return 0 if ended["ok"] else 1


def rebuild(options: argparse.Namespace) -> int:
    """rebuild on the cluster what is stale in the teams of automation.rebuild_as"""
    from rackwright.base.paths import content_root
    from rackwright.operations.automation import git
    from rackwright.operations.automation.rebuild import rebuild

    site = load_site(options.site)
    if not (name := _settings(site).rebuild_as):
        raise UsageError(f"{site.folder} names nobody in automation.rebuild_as")
    teams = rebuild(make_plan(site), name, git.root(content_root()) / "scripts/rwmeta")
    text = table((team, "is up to date" if ok else "FAILED") for team, ok in teams.items())
    report(options, {"ok": all(teams.values()), "teams": teams}, text)
    return 0 if all(teams.values()) else 1
