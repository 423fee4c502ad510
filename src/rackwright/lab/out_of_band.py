"""Runs the lab's BMCs and its Foreman, and takes a node back to the state in which it was delivered."""

import json
from collections.abc import Callable

from rackwright.base.errors import UsageError
from rackwright.base.files import write_atomically
from rackwright.lab import fabric, home, nodes
from rackwright.lab.stand_ins.bmc.board import Board, boards, lease
from rackwright.lab.stand_ins.foreman import records
from rackwright.plan.names import fqdn
from rackwright.site.roster import Node
from rackwright.state import hostkeys
from rackwright.state.secrets import FOREMAN
from rackwright.state.store import open_store


def serve(publish: Callable[[records.Records], None] | None = None) -> None:
    """Run in the hub's namespace. ``publish`` hands Foreman's records to real DHCP and TFTP servers."""
    from rackwright.lab import https  # Flask would slow every command of the lab.
    from rackwright.lab.stand_ins.bmc import server as bmcs
    from rackwright.lab.stand_ins.foreman import server as foreman

    def board_at(address: str) -> Board:
        return next(board for board in boards() if board.state()["address"] == address)

    def on_change(stored: records.Records) -> None:
        lease(stored)
        if publish:
            publish(stored)

    for board in boards():
        board.take_address(board.state()["address"])
    https.serve(bmcs.application(home.HOME / "bmcs", board_at), "0.0.0.0", 443, home.BMC_PEM)
    application = foreman.application(home.FOREMAN, home.password(FOREMAN), on_change)
    https.serve(application, home.gateway(), 8443, home.FOREMAN_PEM)
    https.serve(application, home.gateway(), 80, None)


def _make_new(host: Node) -> None:
    nodes.power_off(host)
    nodes.erase(host)
    Board(host.name).reset(to_factory=True)


def swap(host: Node) -> Node:
    """The node dies, and the spare's server goes in its place, off and empty. The old one becomes the spare."""
    spare = next(other for other in home.plan().hosts.values() if other.state == "spare")
    if host.name == spare.name or host.hardware.appliance:
        raise UsageError(f"the spare cannot take the place of {host.name}")
    nodes.power_off(spare)
    nodes.erase(spare)
    _make_new(host)
    had = home.chassis()
    swapped = {host.name: had.get(spare.name, spare.name), spare.name: had.get(host.name, host.name)}
    write_atomically(home.CHASSIS, json.dumps(had | swapped).encode())
    nodes.wait_for(fabric.is_current, "the fabric to be rewired")
    return home.host(host.name)


def deliver(host: Node) -> None:
    """It is off and empty, its BMC is as the factory left it, and neither Foreman nor the site's state knows it."""
    _make_new(host)
    with records.opened(home.FOREMAN) as foreman:
        foreman.remove_host(fqdn(home.plan().cluster, host.name))
    hostkeys.forget(home.plan().cluster.state_url, str(host.addresses["management"]))
    for folder in ("bmc", "installs"):
        open_store(home.plan().cluster.state_url).delete(f"{folder}/{host.name}.json")
