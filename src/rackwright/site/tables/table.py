"""Reads one kind of table from a CSV file, or from the worksheets of a workbook."""

import csv
import io
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rackwright.site.problems import InvalidSiteError, Problem
from rackwright.site.tables.cells import marked
from rackwright.site.tables.csv_file import CsvFile
from rackwright.site.tables.grid import Grid, TableFile
from rackwright.site.tables.headings import Column, Header, Headings, first_records, is_password, remarks
from rackwright.site.tables.passwords import password_header, password_problems
from rackwright.site.tables.rows import Entry, Reading, RowReader
from rackwright.site.tables.unread import identifying_columns, looks_identifying

_PLAIN_REMARKS = {"pxe", "boot", "host", "node", "server", "system", "optional", "required", "hex", "ipv", "static"}


@dataclass(frozen=True)
class Table:
    stem: str
    """The name of its file, without .csv or .xlsx."""
    max_csv_bytes: int
    columns: Mapping[str, Column]
    no_header: tuple[str, str]
    """The message and the remedy."""
    no_passwords: str
    """The remedy for a column that holds passwords."""
    meant: Callable[[str, str | None], str | None] = lambda heading, spelt_like: spelt_like
    """The column that an unknown heading was probably meant to be, given the one that it is spelt like."""
    ambiguities: Callable[[Grid, Header, Reading], Iterable[Problem]] = lambda grid, header, reading: ()
    """Finds the columns whose meaning the worksheet's name, or a row, puts in doubt."""

    @cached_property
    def headings(self) -> Headings:
        return Headings(self.columns)

    def files(self, folder: Path) -> list[Path]:
        """Its CSV file and then its workbook, as far as the folder has them. A name may be in any letter case."""
        found = []
        for name in (f"{self.stem}.csv", f"{self.stem}.xlsx"):
            files = sorted(path for path in folder.iterdir() if path.name.lower() == name)
            if len(files) > 1:
                message = f"{files[1].name} is a second {name}"
                raise InvalidSiteError([Problem(str(files[0]), 1, message, "Keep one of the two.")])
            found += files
        return found

    def open(self, path: Path) -> TableFile:
        if path.suffix.lower() == ".csv":
            return CsvFile(path, self.max_csv_bytes, self.headings.find)
        from rackwright.site.tables.workbook import WorkbookFile  # openpyxl is slow to import.

        return WorkbookFile(path)

    def read(self, path: Path, is_wanted: Callable[[Entry], bool] = lambda entry: True) -> Reading:
        """Read every visible worksheet that has a header, except those that lack a wanted row while another has one."""
        try:
            grids = self.open(path).grids
            headers = {grid: self.headings.find(grid) for grid in grids}
            parts = {grid: self._read_grid(grid, header) for grid, header in headers.items() if header}
            whole = Reading(passwords=[found for grid in grids for found in self._passwords(grid, headers[grid])])
        except InvalidSiteError as error:
            return Reading(problems=error.problems)
        visible = [grid for grid in parts if not grid.hidden]
        used = [grid for grid in visible if any(map(is_wanted, parts[grid].entries)) or not parts[grid].entries]
        used = used if any(parts[grid].entries for grid in used) else visible
        if not used:
            whole.problems.append(Problem(str(path), 1, *self.no_header))
        for grid in grids if used else ():
            if grid in used:
                whole.entries += parts[grid].entries
                whole.headings |= parts[grid].headings | whole.headings
                whole.problems += parts[grid].problems
                whole.warnings += parts[grid].warnings
            elif grid in parts or identifying_columns(grid):
                whole.warnings.append(self._why_unread(grid, has_header=grid in parts))
        return whole

    def extended(self, path: Path, rows: Iterable[Mapping[str, object]]) -> str:
        """The text of a CSV file that was read with no problem, with these rows added under its own headings."""
        file = CsvFile(path, self.max_csv_bytes, self.headings.find)
        header = self.headings.find(file.grids[0])
        names = [self.headings.column_of(heading) or heading.lower() for heading in header.headings] if header else []
        return file.with_rows([row.get(name) for name in names] for row in rows)

    def _why_unread(self, grid: Grid, has_header: bool) -> Problem:
        for line, cells in () if grid.hidden or has_header else first_records(grid):
            known = {self.headings.column_of(cell) for cell in cells}
            if known - {None} and (absent := [name for name in self.headings.required if name not in known]):
                message = f"this worksheet is not read, because its header has no column {absent[0]}"
                unknown = [repr(cell[:80]) for cell in cells if cell and not self.headings.column_of(cell)]
                if unknown and not any(map(is_password, cells)):  # A password may stand beside its label.
                    message += f" (unknown headings: {', '.join(unknown[:5])})"
                return Problem(grid.file, line, message, f"If it belongs to the table, head that column '{absent[0]}'.")
        why = "is hidden" if grid.hidden else "names nothing of this site" if has_header else "has no header"
        remedy = "If it belongs to the table, show it and give it the same headings and names."
        return Problem(grid.file, 1, f"this worksheet is not read, because it {why}", remedy)

    def _passwords(self, grid: Grid, header: Header | None) -> list[Problem]:
        remedy = self.no_passwords
        if header is None and grid.separator is None:
            header, remedy = password_header(grid), "Put them in the vault with `ansible-vault edit`, and remove them."
        return password_problems(grid, header, remedy)

    def _read_grid(self, grid: Grid, header: Header) -> Reading:
        places: dict[str, list[int]] = {}
        for index, heading in enumerate(header.headings):
            if name := self.headings.column_of(heading):
                places.setdefault(name, []).append(index)
        reading = Reading(headings={name: header.headings[indexes[0]] for name, indexes in places.items()})
        self._judge_columns(grid, header, reading)
        if absent := [name for name in self.headings.required if name not in places]:
            message = f"there is no column {absent[0]}"
            reading.problems.append(Problem(grid.file, header.line, message, self.no_header[1]))
        else:
            rows = RowReader(self.columns, grid, header, places)
            reading.entries = rows.entries()
            reading.problems += [*rows.problems, *self.ambiguities(grid, header, reading)]
        return reading

    def _judge_columns(self, grid: Grid, header: Header, reading: Reading) -> None:
        """Refuse an unknown column that looks like one that is missing, and name those that may matter."""
        identifying = identifying_columns(grid, header.line)
        for index in sorted({*range(len(header.headings)), *identifying}):
            heading = "".join(header.headings[index : index + 1])[:80]
            shown = repr(heading) if heading else f"number {index + 1}"
            if name := self.headings.column_of(heading):
                is_spelt_whole = heading.isascii() and self.headings.spelt(heading)
                if self.columns[name].identifies and not is_spelt_whole and remarks(heading) - _PLAIN_REMARKS:
                    message = f"the column {shown} is read as {name}, though its heading says more"
                    remedy = f"If that is right, head it '{name}'. If not, give it another heading."
                    reading.warnings.append(Problem(grid.file, header.line, message, remedy))
            elif not is_password(heading):
                meant = self.meant(heading, self.headings.spelt_like(heading))
                if meant and meant not in reading.headings:
                    remedy = f"Did you mean '{meant}'? If not, remove the column."
                    reading.problems.append(Problem(grid.file, header.line, f"unknown column {shown}", remedy, shown))
                elif looks_identifying(heading, index in identifying):
                    names = ", ".join(name for name, column in self.columns.items() if column.identifies)
                    remedy = f"If it should be, give it one of these headings: {names}."
                    warning = Problem(grid.file, header.line, f"the column {shown} is not read", remedy)
                    reading.warnings.append(warning)


def known_columns(reading: Reading) -> str:
    """A table as CSV, without its author's own columns, titles and comments."""
    output = io.StringIO()
    rows = [reading.headings, *(entry.cells for entry in reading.entries)]
    csv.writer(output).writerows([marked(row.get(name, "")) for name in reading.headings] for row in rows)
    return output.getvalue()
