"""Finds the passwords in a table, by the headings of their columns."""

from collections.abc import Iterator
from typing import NamedTuple

from rackwright.site.tables.cells import plain, unmarked
from rackwright.site.tables.grid import CellAt, Grid
from rackwright.site.tables.headings import Header, first_records, is_password

_LONGEST_HEADING = 40


class Password(NamedTuple):
    cell: CellAt
    heading: str
    text: str
    row: list[str]


def passwords(grid: Grid, header: Header) -> Iterator[Password]:
    """Those of every row, comments included."""
    columns = [index for index, heading in enumerate(header.headings) if is_password(heading)]
    for line, typed in grid.records() if columns else ():
        if line > header.line and (cells := [plain(cell) for cell in typed]) not in header.repeats:
            for index in (index for index in columns if any(cells[index : index + 1])):
                text = typed[index].strip()  # Any character may be part of it, and an apostrophe may be its first.
                text = unmarked(text) if text.startswith("=") else text
                yield Password(CellAt(grid, line, index), header.headings[index], text, cells)


def password_header(grid: Grid) -> Header | None:
    """The header of a worksheet that is some other table, if it has a column of passwords."""
    for line, cells in first_records(grid):
        if sum(map(bool, cells)) > 1 and any(len(cell) <= _LONGEST_HEADING and is_password(cell) for cell in cells):
            return Header(line, cells, [cells])
    return None
