"""Finds the passwords in a table, by the headings of their columns."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rackwright.site.problems import Problem
from rackwright.site.tables.cells import is_placeholder, plain, unmarked
from rackwright.site.tables.grid import CellAt, Grid
from rackwright.site.tables.headings import Header, first_records, is_password

_LONGEST_HEADING = 40
_LOGIN = re.compile(r".*log.?[io]ns?", re.IGNORECASE)
_USER_AND_PASSWORD = re.compile(r"[\w.@-]+ ?[/:] ?[^/\s]\S*")


class Password(NamedTuple):
    cell: CellAt
    heading: str
    text: str
    row: list[str]


def _holds_password(heading: str, cell: str) -> bool:
    """A column of logins may hold only names, or both parts, as admin/secret does."""
    if is_password(heading):
        return bool(cell)
    return bool(_USER_AND_PASSWORD.fullmatch(cell)) and not is_placeholder(cell)


def passwords(grid: Grid, header: Header) -> Iterator[Password]:
    """Those of every row, comments included."""
    columns = {index: name for index, name in enumerate(header.headings) if is_password(name) or _LOGIN.fullmatch(name)}
    for line, typed in grid.records() if columns else ():
        if line > header.line and (cells := [plain(cell) for cell in typed]) not in header.repeats:
            for index in (
                index for index in columns if index < len(cells) and _holds_password(columns[index], cells[index])
            ):
                text = typed[index].strip()  # Any character may be part of it, and an apostrophe may be its first.
                text = unmarked(text) if text.startswith("=") else text
                yield Password(CellAt(grid, line, index), header.headings[index], text, cells)


def password_header(grid: Grid) -> Header | None:
    """The header of a worksheet that is some other table, if it has a column of passwords."""
    for line, cells in first_records(grid):
        if sum(map(bool, cells)) > 1 and any(len(cell) <= _LONGEST_HEADING and is_password(cell) for cell in cells):
            return Header(line, cells, [cells])
    return None


def password_problems(grid: Grid, header: Header | None, remedy: str) -> list[Problem]:
    """One for each column that holds passwords."""
    if header is None:
        return []
    headings = dict.fromkeys(found.heading[:80] for found in passwords(grid, header))
    return [
        Problem(grid.file, header.line, f"the column {name!r} holds passwords in clear", remedy) for name in headings
    ]
