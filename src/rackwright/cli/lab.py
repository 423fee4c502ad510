"""rackwright lab ACTION. The lab is imported late, so that the other commands start quickly."""

import argparse

from rackwright.base.errors import UsageError
from rackwright.cli.output import Commands, add_command, add_family, report, table, trailing_command
from rackwright.site.layers import LAYERS

_SITES = (
    "lab, lab-small or lab-slurm (containers), lab-machines (virtual machines), or the folder of an edited copy of one"
)
_STATES = "blank: erase the node's disks, then boot it. factory: leave it off and empty, for provision.yml"


def register(commands: Commands) -> None:
    lab = add_family(commands, "lab", "rehearse the cluster on this machine (needs root)")
    parser = add_command(lab, "up", up, needs_toolchain=True)
    parser.add_argument("--site", metavar="SITE", help=_SITES)
    stages = ("boot", *(layer for layer in LAYERS if layer != "bmc"))
    parser.add_argument("--until", choices=stages, metavar="LAYER", help=f"stop after: {', '.join(stages)}")
    add_command(lab, "down", down, reports=False, needs_toolchain=True)
    add_command(lab, "status", status, needs_toolchain=True)
    parser = add_command(lab, "ssh", ssh, reports=False, needs_toolchain=True)
    parser.add_argument("node", metavar="NODE")
    parser.add_argument("command", metavar="-- CMD", nargs=argparse.REMAINDER)
    parser = add_command(lab, "exec", execute, reports=False, needs_toolchain=True)
    parser.add_argument("command", metavar="-- CMD", nargs=argparse.REMAINDER)
    parser = add_command(lab, "power", power, reports=False, needs_toolchain=True)
    parser.add_argument("node", metavar="NODE")
    parser.add_argument("state", choices=("on", "off", "blank", "factory"), help=_STATES)
    add_command(lab, "swap", swap, needs_toolchain=True).add_argument("node", metavar="NODE")
    parser = add_command(lab, "break", break_, needs_toolchain=True)
    parser.add_argument("fault", metavar="FAULT", nargs="?")
    parser.add_argument(
        "node", metavar="NODE", nargs="?", help="a node or a switch, in place of the fault's default victim"
    )
    parser.add_argument("--list", action="store_true", help="print the faults")
    add_command(lab, "mend", mend, reports=False, needs_toolchain=True)


def up(options: argparse.Namespace) -> int:
    """boot the lab, converge it and validate it"""
    from rackwright.lab.up import bring_up

    outcome = bring_up(options.site, options.until)
    verdict = "passed" if outcome["ok"] else "FAILED"
    text = (
        f"Validation {verdict}. Report: {outcome['report']}" if outcome["report"] else f"Stopped after {options.until}."
    )
    report(options, outcome, text)
    return 0 if outcome["ok"] else 1


def down(options: argparse.Namespace) -> int:
    """stop the lab, and erase its nodes, secrets and state"""
    from rackwright.lab.down import tear_down

    tear_down()
    print("The lab is down.")
    return 0


def status(options: argparse.Namespace) -> int:
    """show which nodes are on, and which faults are planted"""
    from rackwright.lab import faults, home, nodes

    home.require_root()
    states = {name: "on" if nodes.is_on(name) else "off" for name in home.plan().hosts}
    planted = [{"fault": fault, "node": node} for fault, node in faults.planted()]
    text = table(states.items()) + "".join(f"\n{entry['fault']} on {entry['node']}" for entry in planted)
    report(options, {"nodes": states, "faults": planted}, text)
    return 0


def ssh(options: argparse.Namespace) -> int:
    """log in to a node, or run a command on it"""
    from rackwright.lab import access, home

    access.become(access.ssh_command(home.host(options.node), trailing_command(options.command)))


def execute(options: argparse.Namespace) -> int:
    """run a command here, with the toolchain, the nodes in reach and the lab's credentials"""
    from rackwright.lab import access

    command = trailing_command(options.command)
    if not command:
        raise UsageError("give a command: rackwright lab exec -- CMD")
    access.become(command)


def power(options: argparse.Namespace) -> int:
    """switch a node on, or cut its power"""
    from rackwright.lab import home, nodes, out_of_band
    from rackwright.lab.stand_ins.bmc.board import Board

    host = home.host(options.node)
    home.require_up()
    if options.state == "factory":
        out_of_band.deliver(host)
        return 0
    if options.state != "on":
        nodes.power_off(host)
    if options.state == "blank":
        nodes.erase(host)
        Board(host.name).reset(to_factory=False)
    if options.state != "off":
        nodes.power_on([host])
    return 0


def swap(options: argparse.Namespace) -> int:
    """erase a node, and put the spare's server in its place, for playbooks/replace.yml"""
    from rackwright.lab import home, out_of_band

    host = home.host(options.node)
    home.require_up()
    new = out_of_band.swap(host)
    text = f"{new.name} now has the MAC {new.mac} and the BMC MAC {new.bmc_mac}. The spare has its old ones."
    report(options, {"ok": True, "node": new.name, "mac": new.mac, "bmc_mac": new.bmc_mac}, text)
    return 0


def break_(options: argparse.Namespace) -> int:
    """plant a fault that validation must find"""
    from rackwright.lab import faults

    if options.list:
        listed = [{"name": name, "victim": f.victim, "code": f.code} for name, f in faults.available().items()]
        report(options, {"faults": listed}, "\n".join(faults.available()))
    elif options.fault:
        node = faults.plant(options.fault, options.node)
        report(options, {"ok": True, "fault": options.fault, "node": node}, f"Planted {options.fault} on {node}.")
    else:
        raise UsageError("name a fault, or give --list")
    return 0


def mend(options: argparse.Namespace) -> int:
    """undo every planted fault, and wait for health"""
    from rackwright.lab import faults

    print("\n".join(f"Mended {fault} on {node}." for fault, node in faults.mend()) or "No fault was planted.")
    return 0
