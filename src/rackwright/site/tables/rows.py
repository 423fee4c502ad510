"""Reads the rows under a header."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rackwright.site.problems import Problem
from rackwright.site.tables.cells import damage, is_placeholder, plain, without_exponent
from rackwright.site.tables.grid import Grid
from rackwright.site.tables.headings import Column, Header, is_password

_TOTALS = {"total", "totals", "subtotal", "grand total", "sum"}


class Entry(NamedTuple):
    """One row of a table."""

    file: str
    line: int
    cells: dict[str, str]
    values: dict[str, Any]


@dataclass
class Reading:
    entries: list[Entry] = field(default_factory=list)
    headings: dict[str, str] = field(default_factory=dict)
    """Of the columns that were read, by their names."""
    problems: list[Problem] = field(default_factory=list)
    passwords: list[Problem] = field(default_factory=list)
    """One for each column of passwords."""
    warnings: list[Problem] = field(default_factory=list)


class RowReader:
    def __init__(self, columns: Mapping[str, Column], grid: Grid, header: Header, places: dict[str, list[int]]) -> None:
        self._columns, self._grid, self._header, self._places = columns, grid, header, places
        self._required = [name for name, column in columns.items() if column.required]
        # In a row that lacks a cell, a password is under another heading. So no cell of such a table is quoted.
        self._has_passwords = any(map(is_password, header.headings))
        self._differing: set[str] = set()
        self._line = header.line
        self.problems: list[Problem] = []

    def entries(self) -> list[Entry]:
        found, width = [], len(self._header.headings)
        for line, typed in self._grid.records():
            self._line, cells = line, [plain(cell) for cell in typed]
            if self._line <= self._header.line or not any(cells) or self._is_no_entry(cells):
                continue
            if self._grid.separator and any(cells[width:]):
                remedy = f"Quote any cell that holds {self._grid.separator!r}."
                self._report(f"this row has more cells than the header's {width}", remedy)
            elif entry := self._entry(cells + [""] * (width - len(cells))):
                found.append(entry)
        return found

    def _report(self, message: str, remedy: str, kind: str = "") -> None:
        self.problems.append(Problem(self._grid.file, self._line, message, remedy, kind))

    def _is_no_entry(self, cells: list[str]) -> bool:
        """Whether the row is the header again, a comment or a total. Item #1 and #REF! are no comments."""
        if cells[0].startswith("#") and not damage(cells[0]):
            return self._places[self._required[0]][0] == 0 or not any(cells[1:]) or cells in self._header.repeats
        return cells in self._header.repeats or next(filter(None, cells)).lower().rstrip(":") in _TOTALS

    def _entry(self, cells: list[str]) -> Entry | None:
        given: dict[str, str] = {}
        for name, indexes in self._places.items():
            for cell in filter(None, (cells[index] for index in indexes)):
                is_unknown = self._columns[name].identifies and is_placeholder(cell)
                if not is_unknown and given.setdefault(name, cell) != cell:
                    self._compare(name, given[name], cell)
        if given and (absent := [name for name in self._required if name not in given]):
            self._report(f"this row has no {absent[0]}", "Fill it in, or remove the row.")
            return None
        values = {}
        for name, cell in given.items():
            try:
                values[name] = self._parse(name, cell)
            except ValueError as error:
                if self._has_passwords:
                    self._report(f"{name} cannot be read", "Check it, and that no cell is missing.")
                else:
                    self._report(f"{name} cannot be {cell[:80]!r}", f"{error}.", kind=f"{name}: {error}")
        is_whole = all(name in values for name in self._required)
        return Entry(self._grid.file, self._line, given, values) if is_whole else None

    def _parse(self, name: str, cell: str) -> Any:
        cell = without_exponent(cell)
        if remedy := damage(cell):
            raise ValueError(remedy)
        return self._columns[name].parse(cell)

    def _compare(self, name: str, first: str, second: str) -> None:
        """Two columns may give the same thing, if they agree."""
        try:
            agree = self._parse(name, first) == self._parse(name, second)
        except ValueError:
            agree = False
        if not agree and name not in self._differing:
            self._differing.add(name)
            headings = " and ".join(repr(self._header.headings[index][:80]) for index in self._places[name])
            message = f"columns {headings} both give the {name}, and differ on line {self._line}"
            self.problems.append(Problem(self._grid.file, self._header.line, message, "Rename or remove one."))
