"""Refuses a delivery sheet's plain MAC column where the sheet says that these are not the MACs that hosts boot from."""

import re
from collections.abc import Iterator

from rackwright.site.problems import Problem
from rackwright.site.tables.grid import Grid
from rackwright.site.tables.headings import BMC, Header, first_records, words
from rackwright.site.tables.rows import Entry, Reading


def _naming(parts: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])({parts})(e?s|macs?|ips?|info|list)?(?![a-z])", re.IGNORECASE)


_BMCS = f"{BMC}|oob|out.of.band|redfish"
_OTHERS = f"{_BMCS}|infiniband|ib|ipoib|hca|roce|dpu|pdu|psu|switch"
_NAMES_BMC, _NAMES_OTHER = _naming(_BMCS), _naming(_OTHERS)
_THEIR_MACS = _naming(rf"({_OTHERS})\d*s?[ _-]*mac|macs?( address(es)?)? (of|for) (the |all )?({_OTHERS})")
_NAMES_HOST = re.compile("pxe|boot|host", re.IGNORECASE)
_KIND_OF_PORT = {"interface", "port", "nic", "adapter", "device", "type", "kind", "component", "name"}
_SHORT_TITLE = 3


def _by_title(grid: Grid, header: Header, reading: Reading) -> Iterator[tuple[int, str]]:
    """A title may list all that was delivered, or mean the BMCs' addresses. Then it counts only if it says MAC."""
    if _NAMES_OTHER.search(grid.title):
        yield header.line, f"the worksheet {grid.title!r} is named for {_whose(grid.title)}"
    for line, (title, *_) in first_records(grid):
        is_plain = len(words(title)) <= _SHORT_TITLE and "bmc_address" not in reading.headings
        names = _NAMES_OTHER if is_plain or len(words(title)) == 1 else _THEIR_MACS
        if line < header.line and names.search(title) and not _NAMES_HOST.search(title):
            yield line, f"the title is about {_whose(title)}"


def _whose(text: str) -> str:
    return "BMCs" if _NAMES_BMC.search(text) else "other parts than the hosts' boot ports"


def _by_row(grid: Grid, header: Header, entries: list[Entry]) -> Iterator[tuple[int, str]]:
    for entry in entries:
        if _NAMES_BMC.search(entry.values["name"].partition(".")[2]):
            yield entry.line, "this row has a BMC's name"
    said = map(words, header.headings)
    kinds = [index for index, each in enumerate(said) if each <= _KIND_OF_PORT and each - {"name"}]
    lines = {entry.line for entry in entries}
    for line, cells in grid.records() if kinds else ():
        for kind in (cells[index].strip() for index in kinds if line in lines and index < len(cells)):
            if _NAMES_OTHER.fullmatch(kind.rstrip("0123456789")):
                yield line, f"this row is about the port {kind!r}"


def other_macs(grid: Grid, header: Header, reading: Reading) -> Iterator[Problem]:
    heading = reading.headings.get("mac")
    entries = [entry for entry in reading.entries if "mac" in entry.values and "bmc_mac" not in entry.values]
    if not (heading and entries) or _NAMES_HOST.search(heading):
        return
    by_title = None if "bmc_mac" in reading.headings else next(_by_title(grid, header, reading), None)
    if found := by_title or next(_by_row(grid, header, entries), None):
        line, reason = found
        message = f"{reason}, so the column {heading[:80]!r} may not hold the MAC that the host boots from"
        remedy = "Head the column 'BMC MAC' or 'Host MAC'. If it has both kinds, give each kind a column."
        yield Problem(grid.file, line, message, remedy)
