"""The rates of InfiniBand and Ethernet links."""

import re
from functools import cache
from typing import Any, Literal, NamedTuple, get_args

LinkSpeed = Literal["sdr", "ddr", "qdr", "fdr10", "fdr", "edr", "hdr100", "hdr", "ndr200", "ndr", "xdr"]
EthernetSpeed = Literal["1gbe", "10gbe", "25gbe", "40gbe", "50gbe", "100gbe", "200gbe", "400gbe", "800gbe"]
ETHERNET_GBITS_S: dict[str, int] = {speed: int(speed.removesuffix("gbe")) for speed in get_args(EthernetSpeed)}
# What one lane carries once its line code is taken off.
LANE_GBITS_S = {"sdr": 2, "ddr": 4, "qdr": 8, "fdr10": 10, "fdr": 13.5, "edr": 25, "hdr": 50, "ndr": 100, "xdr": 200}
_HALVES = {"hdr100": "hdr", "ndr200": "ndr"}


def ethernet_spelling(value: Any) -> Any:
    """Turn 400, 400G, 400 Gb/s or 400GbE into 400gbe. Other words only lose their capitals."""
    if not isinstance(value, str | int):
        return value
    return re.sub(r"^(\d+) ?(g|ge|gb|gbe|gbps|gb/s|gbit/s)?$", r"\1gbe", str(value).lower())


class LinkRate(NamedTuple):
    width: int
    lane: str

    @property
    def gbits_s(self) -> float:
        return self.width * LANE_GBITS_S[self.lane]

    def __str__(self) -> str:
        return f"{self.width}x{self.lane.upper()}"

    def meet(self, other: "LinkRate") -> "LinkRate":
        """What two ports agree on."""
        return LinkRate(min(self.width, other.width), min(self.lane, other.lane, key=LANE_GBITS_S.__getitem__))


@cache
def parse_rate(text: str) -> LinkRate:
    """Take NDR, HDR100 or 4xEDR, or raise ValueError with the remedy."""
    match = re.fullmatch(r"(?:(1|2|4|8|12)x)?(\w+)", re.sub(r"[\s_-]", "", text.lower()))
    if not match or match[2] not in (*LANE_GBITS_S, *_HALVES):
        if match and re.fullmatch("[gl]dr", match[2]):
            raise ValueError("That speed is unsupported. Rackwright knows those from SDR to XDR")
        raise ValueError("Expected a speed such as EDR, HDR100, NDR or 2xNDR")
    return LinkRate(int(match[1] or (2 if match[2] in _HALVES else 4)), _HALVES.get(match[2], match[2]))
