"""What a node's BMC remembers, and its hold on the node's power."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rackwright.base.files import exclusively, write_atomically
from rackwright.lab import home, network, nodes
from rackwright.lab.stand_ins.foreman import proxy
from rackwright.lab.stand_ins.foreman.records import Records
from rackwright.state.secrets import BMC, DELIVERED

FIRMWARE = {"BMC": "24.09.17", "BIOS": "1.5.3"}


@dataclass
class Board:
    name: str

    @property
    def file(self) -> Path:
        return home.HOME / "bmcs" / f"{self.name}.json"

    def built_state(self) -> dict[str, Any]:
        """Its state in a cluster that is built."""
        return {"address": str(home.host(self.name).addresses["bmc"]), "password": home.password(BMC)}

    def state(self) -> dict[str, Any]:
        changes = json.loads(self.file.read_text()) if self.file.exists() else {}
        return {"boot": "None", "expired": False, "firmware": FIRMWARE, **self.built_state(), **changes}

    def change(self, **changes: object) -> None:
        with exclusively(self.file.with_suffix(".lock")):
            write_atomically(self.file, json.dumps(self.state() | changes).encode(), mode=0o600)

    def is_on(self) -> bool:
        return nodes.is_on(self.name)

    def switch_off(self) -> None:
        nodes.power_off(home.host(self.name))

    def switch_on(self) -> None:
        device = self.state()["boot"]
        self.change(boot="None")
        nodes.boot(home.host(self.name), "network" if device == "Pxe" else "disk")

    def take_address(self, address: str | None) -> None:
        """The hub answers for it."""
        if before := self.state()["address"]:
            network.in_hub("ip", "address", "flush", "dev", "lo", "to", before)
        if address:
            network.in_hub("ip", "address", "replace", f"{address}/32", "dev", "lo")
        self.change(address=address)

    def reset(self, to_factory: bool) -> None:
        """A factory BMC has no address, and takes its delivered password only to change it."""
        self.take_address(None if to_factory else self.built_state()["address"])
        self.change(password=home.password(DELIVERED if to_factory else BMC), expired=to_factory, boot="None")


def boards() -> list[Board]:
    return [Board(name) for name in home.plan().hosts]


def lease(records: Records) -> None:
    """Stands in for DHCP: a BMC with no address takes the one that is reserved for its MAC."""
    reservations = {entry.mac: entry.address for entry in proxy.reservations(records)}
    for board in boards():
        if not board.state()["address"] and (address := reservations.get(str(home.host(board.name).bmc_mac))):
            board.take_address(address)
