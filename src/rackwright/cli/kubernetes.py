"""The commands that work in a site's Kubernetes."""

import argparse
import os
import shutil
from pathlib import Path

from rackwright.base.errors import UsageError
from rackwright.base.paths import content_root
from rackwright.cli.output import Commands, add_command, print_json, report, table, trailing_command
from rackwright.plan import Plan, make_plan
from rackwright.site import load_site


def register(commands: Commands) -> None:
    parser = add_command(commands, "kubeconfig", kubeconfig, site=True, reports=False, needs_toolchain=True)
    parser.add_argument("--hours", type=float, default=12, help="how long it is valid (default: 12)")
    parser.add_argument("--credential", action="store_true", help="print only what a kubeconfig's command must")
    parser = add_command(commands, "pulumi", pulumi, site=True, reports=False, needs_toolchain=True)
    parser.add_argument("arguments", metavar="ARGUMENT", nargs=argparse.REMAINDER, help="such as: up --refresh")
    parser = add_command(commands, "manifests", manifests, site=True, reports=False, needs_toolchain=True)
    parser.add_argument("folder", metavar="FOLDER", type=Path, help="a new folder")
    add_command(commands, "images", images, site=True, needs_toolchain=True)


def _plan(options: argparse.Namespace) -> Plan:
    plan = make_plan(load_site(options.site))
    if not plan.deploys:
        raise UsageError(f"{options.site} has no kubernetes section, or that layer is not managed")
    return plan


def _environment() -> dict[str, str]:
    """For Pulumi, which runs in another folder."""
    from rackwright.operations.deploy import provider
    from rackwright.toolchain.launch import environment

    env = environment()
    env["PATH"] = provider.with_bundled(env["PATH"])
    if vault := env.get("ANSIBLE_VAULT_PASSWORD_FILE"):
        env["ANSIBLE_VAULT_PASSWORD_FILE"] = str(Path(vault).expanduser().resolve())
    return env


def kubeconfig(options: argparse.Namespace) -> int:
    """print an administrator's kubeconfig that expires"""
    from rackwright.operations.deploy import access
    from rackwright.state.secrets import read_one

    if not 0 < options.hours <= 366 * 24:
        raise UsageError("--hours must be above 0, and a year at most: such a credential cannot be revoked")
    plan = _plan(options)
    ca = read_one(plan.site, "kubernetes_ca")
    if options.credential:
        print_json(access.credential(ca, options.hours))
    else:
        print_json(access.expiring_kubeconfig(plan, ca, options.hours))
    return 0


def pulumi(options: argparse.Namespace) -> int:
    """run pulumi on the site's stack, which is made on first use"""
    from rackwright.operations.deploy import stack
    from rackwright.state.secrets import PULUMI, read_one
    from rackwright.toolchain.launch import replace_process

    site = _plan(options).site
    env = _environment() | stack.variables(site, read_one(site, PULUMI))
    stack.select(site, env)
    os.chdir(content_root() / "pulumi")
    replace_process(["pulumi", *trailing_command(options.arguments)], env)


def manifests(options: argparse.Namespace) -> int:
    """write what Pulumi would deploy into a folder, secrets included, and change nothing"""
    from rackwright.operations.deploy import stack

    site = _plan(options).site
    try:
        options.folder.mkdir(mode=0o700, parents=True)
    except OSError as error:
        raise UsageError(f"cannot make {options.folder}: {error.strerror}") from None
    try:
        stack.render(site, _environment(), options.folder)
    except BaseException:
        shutil.rmtree(options.folder)  # A part of the manifests would pass for all, and block the next try.
        raise
    return 0


def images(options: argparse.Namespace) -> int:
    """list the images that the site runs: those that a mirror must hold, and ours"""
    from rackwright.adapters.images import catalogue

    plan = _plan(options)
    listed = {"upstream": catalogue.references(plan), "own": catalogue.own_references(plan)}
    report(options, listed, table((kind, name, ref) for kind, group in listed.items() for name, ref in group.items()))
    return 0
