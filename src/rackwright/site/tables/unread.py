"""Tells which of the columns, worksheets and files that Rackwright does not read look as if they were meant for it."""

import re
from itertools import islice
from pathlib import Path

from rackwright.site.tables.cells import plain
from rackwright.site.tables.grid import Grid

_ROWS_SEEN = 500
_HEADING = re.compile(
    r"(?<![a-z])(macs?|ips?|ipv[46]|s/?n|ser\.? ?no|guids?)(?![a-z])|(mac|ip|hw)addr|addr(ess)?(?![a-z])"
    r"|serial|serien|service.?tag|guid(?!e)"
)
_VALUE = re.compile(
    r"(https?://)?\d{1,3}(\.\d{1,3}){3}(/\d*)?|[0-9a-f]{2}([:-][0-9a-f]{2}){5}|[0-9a-f]{4}(\.[0-9a-f]{4}){2}"
    r"|(?=\d*[a-f])[0-9a-f]{12}|0x[0-9a-f]{12,16}",
    re.IGNORECASE,
)
_VERSION = re.compile(r"firmware|version|bios|(?<![a-z])(fw|ver|rev)(?![a-z])")  # 7.10.30.00 is no address.
_SHEET = re.compile(r"[^.~].*\.(csv|tsv|xls[xmb]?|ods|numbers)(\.txt)?|(nodes?|cables?)(\.txt|\.tab)?")


def is_identifier(cell: str) -> bool:
    """Whether a cell is an address, a MAC or a GUID."""
    return bool(_VALUE.fullmatch(plain(cell)))


def identifying_columns(grid: Grid, below: int = 0) -> set[int]:
    """The positions of the columns that hold addresses, MACs or GUIDs."""
    rows = islice((cells for line, cells in grid.records() if line > below), _ROWS_SEEN)
    return {index for cells in rows for index, cell in enumerate(cells) if is_identifier(cell)}


def looks_identifying(heading: str, by_values: bool) -> bool:
    """Whether a column seems to hold addresses, MACs, GUIDs or serials."""
    heading = heading[:80].lower()
    return bool(_HEADING.search(heading)) or (by_values and not _VERSION.search(heading))


def sheets_in(folder: Path) -> list[Path]:
    """The files that look like sheets. A spreadsheet's lock files are none."""
    return sorted(path for path in folder.iterdir() if _SHEET.fullmatch(path.name.lower()) and not path.is_dir())
