"""The faults of a BMC."""

import secrets

from rackwright.lab import home
from rackwright.lab.fault import Fault
from rackwright.lab.stand_ins.bmc.board import FIRMWARE, Board

FAULTS = {
    "bmc-password": Fault(
        *("bmc", "gpu02", "bmc.login"),
        lambda name: Board(name).change(password=secrets.token_hex(8)),
        lambda name: Board(name).reset(to_factory=False),
    ),
    "bios-old": Fault(
        *("bmc", "gpu03", "bmc.firmware"),
        lambda name: Board(name).change(firmware=FIRMWARE | {"BIOS": "1.1.3"}),
        lambda name: Board(name).change(firmware=FIRMWARE),
        victims=lambda: [h.name for h in home.plan().in_service() if h.group in home.plan().cluster.bmc.firmware],
    ),
}
