"""Holds the links between ibsim's switches at the rates that their cables have.

To ibsim a rate is a setting of the port, and only a management packet can change it. Each sweep of OpenSM writes back
the settings that it read at its start, so it undoes a change that falls in between. The rates need watching.
"""

import re

from rackwright.lab.ibsim import Simulator
from rackwright.lab.netfile import Net
from rackwright.site.cables import End
from rackwright.site.rates import LinkRate

_ENABLED_LANES = {"fdr": 1, "edr": 3, "hdr": 7, "ndr": 15}
_ENABLED_WIDTHS = {1: 1, 2: 16, 4: 3}
_SHOWN_LANES = {"14G": "fdr", "25G": "edr", "50G": "hdr", "100G": "ndr"}
_LINKED_PORT = re.compile(r'^\w+\t\[(\d+)\]\t"[^"]+"\[\d+\]\s+(\d+)x +(\S+)', re.MULTILINE)


def _shown(simulator: Simulator, switch: str) -> dict[End, LinkRate]:
    """The console takes none of ibsim's ten client slots."""
    ports = _LINKED_PORT.findall(simulator.console(f'Dump "{switch}"'))
    return {End(switch, int(port)): LinkRate(int(width), _SHOWN_LANES.get(lane, lane)) for port, width, lane in ports}


def hold_rates(simulator: Simulator, net: Net) -> list[End]:
    """Set each port that runs at another rate than in ``net``, and return those ports."""
    shown = {end: rate for switch in net.switches for end, rate in _shown(simulator, switch).items()}
    trunks = {end: rate for end, (peer, rate) in net.links.items() if end in shown and peer in shown}
    wrong = [end for end, rate in trunks.items() if shown[end] != rate]
    for end in wrong:
        limits = ("width", _ENABLED_WIDTHS[trunks[end].width], "espeed", _ENABLED_LANES[trunks[end].lane])
        simulator.run(end.device, "ibportstate", "--Direct", 0, end.port, *limits)
    return wrong
