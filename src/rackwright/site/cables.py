"""Reads cables.csv or cables.xlsx, the cable list of a site that is wired its own way."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from rackwright.site.fields import ADAPTER, NAME, parse_guid
from rackwright.site.rates import LinkRate, parse_rate
from rackwright.site.tables.headings import HEADER_WITHIN, Column
from rackwright.site.tables.table import Table

MAX_BYTES = 64 * 2**20
AS_SHOWN = "Give a switch's port as the one number that ibnetdiscover shows, and a host's as mlx5_0 or its PCI address"
_NO_CAGE = (
    f"{AS_SHOWN}. This is a place on the front panel, and its number depends on the switch and on split ports: "
    "on an NDR switch with none, cage 1/1 is port 1, cage 1/2 is port 2 and cage 2/1 is port 3. "
    "`rackwright fabric cables` prints the number as to_port, and the place as to_socket"
)


class End(NamedTuple):
    """A switch and the number of its port, or a host and the name of its port."""

    device: str
    port: int | str

    def __str__(self) -> str:
        return f"{self.device} port {self.port}" if isinstance(self.port, int) else f"{self.device} {self.port}"


class CableList(NamedTuple):
    cables: list[tuple[End, End, LinkRate]]
    guids: dict[str | End, int]
    """Of a switch by its name, and of a host's adapter by its end."""


def unpadded(device: str) -> str:
    """The name without leading zeros in its numbers. A list may not have both leaf1 and leaf01."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", device)


def _device(text: str) -> str:
    name = text.lower().removesuffix(".")
    if len(name) > 253 or not re.fullmatch(rf"{NAME}(\.{NAME})*", name.replace("_", "-")):
        raise ValueError("Expected a name of letters, digits, and inner hyphens and dots")
    return name


def _port(text: str) -> int | str:
    if number := re.fullmatch(r"(?:p(?:ort)? ?)?0*([0-9]{1,3})(?:[.,]0+)?", text, re.IGNORECASE):
        if not 1 <= int(number[1]) <= 254:
            raise ValueError("Ports are numbered from 1 to 254")
        return int(number[1])
    if re.fullmatch(r"(?i)(cage|socket) ?\d.*|\d{1,2}(/\d{1,2}){1,2}", text):
        raise ValueError(_NO_CAGE)
    name = re.sub(r"^(.*_\w+):(\d)$", r"\1/\2", text).removesuffix("/1")
    if re.fullmatch(r"(?i)([0-9a-f]{4}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7](/\d)?", name):
        return name.lower() if name.count(":") == 2 else f"0000:{name.lower()}"
    is_date = re.fullmatch(r"(?i)(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*-\d+", name)
    if not re.fullmatch(rf"{ADAPTER}(/\d)?", name) or is_date or re.fullmatch(r"(?i)ib\d+/\d+", text):
        raise ValueError(AS_SHOWN)
    return name


def _guid(text: str) -> int:
    # Tools print all sixteen digits, or drop every leading zero.
    if re.fullmatch("0[0-9a-f]{11,14}", re.sub(r"^(0x|[sh]-)|[: ]", "", text.lower())):
        raise ValueError("It is cut short: a GUID has sixteen digits")
    return parse_guid(text)


def _spellings(sides: str, kinds: Iterable[str]) -> str:
    return " ".join(f"{side}{kind} {kind}{side}" for side in sides.split() for kind in kinds)


def _side(side: str, spellings: str) -> dict[str, Column]:
    return {
        side: Column(_spellings(spellings, ("", "device", "name", "node")), _device, required=True),
        f"{side}_port": Column(_spellings(spellings, ["port"]), _port, required=True),
        f"{side}_guid": Column(_spellings(spellings, ["guid"]), _guid, identifies=True),
    }


TABLE = Table(
    "cables",
    MAX_BYTES,
    {
        **_side("from", "from source src a"),
        **_side("to", "to destination dest dst b z"),
        "speed": Column("speed rate linkspeed", parse_rate),
    },
    (f"no header in the first {HEADER_WITHIN} lines", "Use the header: from,from_port,to,to_port,speed"),
    "Remove the column. The switches' password belongs in the vault, as switch_password.",
)
