"""Reads nodes.csv or nodes.xlsx, the vendor's delivery sheet."""

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any

from rackwright.site.other_macs import other_macs
from rackwright.site.problems import Problem
from rackwright.site.tables.cells import LOST_DIGITS, unformatted
from rackwright.site.tables.headings import HEADER_WITHIN, Column, words
from rackwright.site.tables.rows import Entry, Reading
from rackwright.site.tables.table import Table
from rackwright.site.text import MAX_BYTES

_OTHER_PARTS = frozenset(
    {"ib", "ipoib", "infiniband", "hca", "roce", "rail", "dpu", "data", "storage", "gpu", "cpu", "dimm", "disk", "ssd"}
    | {"nvme", "board", "baseboard", "motherboard", "psu", "pdu", "switch", "oob", "old", "previous"}
)
_PLACES_IN_RACK = frozenset({"u", "ru", "unit", "units", "position", "slot"})


@dataclass(frozen=True)
class Row:
    name: str
    mac: str | None = None
    bmc_address: IPv4Address | None = None
    bmc_mac: str | None = None
    rack: str | None = None
    serial: str | None = None
    sources: dict[str, Entry] = field(default_factory=dict)
    """For each value, the row that gave it: another worksheet may add to a node."""

    def problem(self, column: str, message: str, remedy: str, kind: str = "") -> Problem:
        source = self.sources[column]
        return Problem(source.file, source.line, message, remedy, kind)


def parse_mac(text: str) -> str:
    """Return ``aa:bb:cc:dd:ee:ff`` for any common spelling, or raise ValueError with the remedy."""
    parts = re.split(r" *[-:. ] *", text.lower().removeprefix("0x"))
    # Some tools drop every leading zero. Beside a zero that was kept, or alone at the end, a short part is cut.
    drops_zeros = len(parts) == 6 and all(re.fullmatch("0|[1-9a-f][0-9a-f]?", part) for part in parts)
    drops_zeros &= len(parts[-1]) == 2 or len("".join(parts)) < 11
    digits = "".join(part.zfill(2) if drops_zeros else part for part in parts)
    if text.isdecimal() and len(text) < 12:
        raise ValueError(LOST_DIGITS)
    if not re.fullmatch("[0-9a-f]{12}", digits) or not (drops_zeros or all(p and len(p) % 2 == 0 for p in parts)):
        raise ValueError("Expected twelve hexadecimal digits, such as 0c:42:a1:00:00:01")
    if int(digits[:2], 16) & 1 or not int(digits, 16):
        raise ValueError("No interface has a multicast or all-zero MAC: compare it with the server's label")
    return ":".join(digits[index : index + 2] for index in range(0, 12, 2))


def _address(text: str) -> IPv4Address:
    try:
        return IPv4Address(text)
    except ValueError:
        unsupported = ". IPv6 is unsupported" if "::" in text else ""
        raise ValueError(f"Expected an IPv4 address, such as 10.11.0.32{unsupported}") from None


def _serial(text: str) -> str:
    if not text.isprintable() or "\N{REPLACEMENT CHARACTER}" in text:
        raise ValueError("Remove the line break, or the control or unreadable character")
    if re.fullmatch(r"=.*|#+|0|true|false|.*\.\.\.", text, re.IGNORECASE):
        raise ValueError("That is what a spreadsheet shows in place of a serial. Put the serial in, or empty the cell")
    if re.fullmatch(r"\w\w(:\w\w){5}|\d+(\.\d+){3}", text):
        raise ValueError("That is a MAC or an address. See whether the row lacks a cell")
    return unformatted(text)


def _meant(heading: str, spelt_like: str | None) -> str | None:
    said = words(heading)
    if "bmc" in said:
        if said & {"mac", "ip", "address"}:
            return "bmc_mac" if "mac" in said else "bmc_address"
        return spelt_like if spelt_like in ("bmc_mac", "bmc_address") and len(said) > 1 and "(" not in heading else None
    if said & (_OTHER_PARTS | _PLACES_IN_RACK | {"ip"}):
        return None
    return min(said & {"mac", "serial", "rack"}, default=spelt_like)


TABLE = Table(
    "nodes",
    MAX_BYTES,
    {
        "name": Column("name hostname host node nodename server servername", str.lower, required=True),
        "mac": Column(
            "mac macaddress macaddr pxemac managementmac mgmtmac hostmac nicmac lanmac",
            parse_mac,
            also="pxemacaddress hostmacaddress managementmacaddress mgmtmacaddress machost macpxe macadresse",
            unless=_OTHER_PARTS,
            identifies=True,
        ),
        "bmc_address": Column(
            "bmc bmcaddress bmcaddr bmcip bmcipaddress ipmi",
            _address,
            also="bmcipaddr bmcipv4 bmcipv4address bmcbmcip ipbmc ipaddressbmc addressbmc",
            unless=frozenset({"gateway", "netmask", "mask", "firmware", "version", "user", "name", "hostname"}),
            identifies=True,
        ),
        "bmc_mac": Column(
            "bmcmac bmcmacaddress", parse_mac, also="bmcmacaddr bmcbmcmac macbmc macaddressbmc", identifies=True
        ),
        "rack": Column("rack rackname rackid", lambda text: unformatted(text).lower(), unless=_PLACES_IN_RACK),
        "serial": Column(
            "serial serialnumber serialno sn servicetag",
            _serial,
            also="systemserial systemserialnumber serverserial serverserialnumber systemsn serversn seriennummer",
            unless=_OTHER_PARTS,
            identifies=True,
        ),
    },
    (
        f"no header with a name column and one more in the first {HEADER_WITHIN} lines",
        "Add the row: name,mac,bmc_address,rack,serial",
    ),
    "Run `rackwright secrets import SITE`, which moves them to the vault. "
    "If they are the BMCs', first see that the heading says so, as in 'BMC password'.",
    _meant,
    other_macs,
)


def node_name(written: str, nodes: Container[str]) -> str:
    """The node whose name this is, with or without a domain. Any other name stays whole."""
    short = written.partition(".")[0]
    return short if short in nodes else written


def read_sheet(path: Path, nodes: Container[str]) -> Reading:
    return TABLE.read(path, lambda entry: node_name(entry.values["name"], nodes) in nodes)


def _differences(row: Row, entry: Entry) -> Iterator[Problem]:
    for column, value in entry.values.items():
        if column != "name" and (source := row.sources.get(column)) and source.values[column] != value:
            there = f"{source.values[column]} in {Path(source.file).name}:{source.line}"
            message = f"{row.name[:80]}'s {column} is {value} here, and {there}"
            yield Problem(entry.file, entry.line, message, "Correct or remove one of the two.")


def rows_of(entries: Iterable[Entry], nodes: Container[str]) -> tuple[list[Row], list[Problem]]:
    """One row for each node. Several worksheets may describe it, if they agree."""
    rows: dict[str, Row] = {}
    lines: dict[tuple[str, str], int] = {}
    problems: list[Problem] = []
    for entry in entries:
        name = node_name(entry.values["name"], nodes)
        first = rows.get(name) or Row(name)
        if (line := lines.setdefault((entry.file, name), entry.line)) != entry.line:
            message = f"duplicate name {name[:80]!r}, first given on line {line}"
            problems.append(Problem(entry.file, entry.line, message, "Give each node one row.", "duplicate name"))
            continue
        problems += _differences(first, entry)
        sources = dict.fromkeys(entry.values, entry) | first.sources
        values: dict[str, Any] = {column: source.values[column] for column, source in sources.items()} | {"name": name}
        rows[name] = Row(**values, sources=sources)
    return list(rows.values()), problems


def disagreements(rows: list[Row], others: Iterable[Entry]) -> list[Problem]:
    """Where a second sheet says something else of the same nodes."""
    by_name = {row.name: row for row in rows}
    pairs = ((by_name.get(node_name(entry.values["name"], by_name)), entry) for entry in others)
    return [problem for row, entry in pairs if row for problem in _differences(row, entry)]
