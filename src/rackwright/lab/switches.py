"""Gives each lab switch that has an address a stand-in for its command line."""

from typing import TYPE_CHECKING

from rackwright.lab import home
from rackwright.state import hostkeys
from rackwright.state.secrets import SWITCH

if TYPE_CHECKING:
    from rackwright.lab.stand_ins.switch_cli import StandInSwitch


def stand_in(name: str) -> "StandInSwitch":
    from rackwright.lab.stand_ins.switch_cli import StandInSwitch  # paramiko would slow every command of the lab.

    return StandInSwitch(home.HOME / "switches" / name, home.password(SWITCH))


def serve() -> None:
    """Run in the hub's namespace."""
    plan = home.plan()
    for name, address in plan.switch_addresses.items():
        switch = stand_in(name)
        home.run("ip", "address", "add", f"{address}/32", "dev", "management")
        hostkeys.record(plan.cluster.state_url, {str(address): switch.public_key}, replace=[str(address)])
        switch.serve(str(address), 22)
