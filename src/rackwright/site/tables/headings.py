"""Finds a table's header, and what each of its headings means."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise, takewhile, zip_longest
from typing import Any, NamedTuple

from rackwright.site.problems import closest, refusal
from rackwright.site.tables.cells import plain
from rackwright.site.tables.grid import Grid, Record

HEADER_WITHIN = 50
_MAX_COLUMNS = 1000
_SPREADSHEET_COLUMNS = 2**14  # A spreadsheet may save them all, empty.
BMC = "(?:bmc|ipmi|i?drac|ilo|xcc|cimc)"
# "Pass" alone is more often the result of a test.
_PASSWORD = re.compile(
    r"pas+w|pass?o?wo?rd|pass.?(word|phrase|code)|secret|credential|token|pwd|(?<![a-z])p/?w(?![a-z])"
    r"|kennwort|mot.de.passe|contrase.a|senha|wachtwoord|l.senord|has.o$|пароль|密[码碼]|パスワード|비밀번호"
    r"|(bmc|ipmi|drac|ilo|root|admin|user|login)[^a-z]*(pass|pw)(?![a-z])"
)
_REMARK = re.compile(r"\(.*\)|[^\x00-\x7f]+")
# With one of these in its brackets, a heading is about something else: Name (BMC), From (rack).
_OTHER_FACTS = {"bmc", "oob", "ip", "mac", "serial", "rack", "guid", "old", "previous"}
_SERVERS = {"server", "servers", "node", "nodes", "host", "hosts"}
_NEEDS_OWNER = re.compile(r"(mac|ip|ipv4)(addr|address)?|address|password|passwd|pwd")


@dataclass(frozen=True)
class Column:
    headings: str
    """Its spellings, in lower case and with only their letters and digits, separated by spaces."""
    parse: Callable[[str], Any]
    """It raises ValueError with the remedy."""
    required: bool = False
    also: str = ""
    """Spellings that count only to the letter, because other headings are spelt like them."""
    unless: frozenset[str] = frozenset()
    """Words that, in the heading's brackets, make it another column."""
    identifies: bool = False
    """True for an address, MAC, GUID or serial. N/A is no such value."""


class Header(NamedTuple):
    line: int
    headings: list[str]
    """Its cells, with what the row above adds to them."""
    repeats: list[list[str]]
    """Its rows, which a printed table has again on each page."""


def is_password(heading: str) -> bool:
    return bool(_PASSWORD.search(heading.lower()))


def words(heading: str) -> set[str]:
    """Its words in lower case, with each vendor's name for a BMC as `bmc`."""
    found = re.findall(r"[^\W\d_]+", heading[:80].lower())
    return {"bmc" if re.fullmatch(BMC, word) else word for word in found}


def remarks(heading: str) -> set[str]:
    """Its words in brackets or in another script, which its spelling does not cover."""
    return words(" ".join(_REMARK.findall(heading[:80])))


def _letters(heading: str) -> str:
    return re.sub(r"[^a-z0-9]", "", heading[:80].lower())


def first_records(grid: Grid) -> list[Record]:
    """The rows among which a header can start, without the empty ones."""
    records = takewhile(lambda record: record[0] <= HEADER_WITHIN + 1, grid.records())
    found = [(line, cells) for line, typed in records if any(cells := [plain(cell) for cell in typed])]
    for line, cells in found:
        if len(cells) > _SPREADSHEET_COLUMNS or sum(map(bool, cells)) > _MAX_COLUMNS:
            message = f"this row is past the limit of {_MAX_COLUMNS:,} columns"
            raise refusal(grid.file, message, "Give each node or cable a row, and remove unused columns.", line)
    return found


class Headings:
    def __init__(self, columns: Mapping[str, Column]) -> None:
        self._columns = columns
        self._usual = {heading: name for name, column in columns.items() for heading in column.headings.split()}
        self._all = self._usual | {heading: name for name, column in columns.items() for heading in column.also.split()}
        self.required = [name for name, column in columns.items() if column.required]

    def spelt(self, heading: str) -> str | None:
        """The column that has this spelling. `iDRAC` alone is none, since such a column more often holds licences."""
        letters = _letters(heading)
        return self._all.get(letters if re.fullmatch(rf"{BMC}\d*", letters) else re.sub(rf"{BMC}\d*", "bmc", letters))

    def column_of(self, heading: str) -> str | None:
        if is_password(heading):
            return None
        if name := self.spelt(heading):
            return name
        if name := self.spelt(_REMARK.sub("", heading[:80])):
            column = self._columns[name]
            others = {word for word in _OTHER_FACTS if word not in column.headings} | column.unless
            return None if remarks(heading) & others else name
        return None

    def spelt_like(self, heading: str) -> str | None:
        return self._usual.get(closest(_letters(_REMARK.sub("", heading[:80])), self._usual, 0.8) or "")

    def find(self, grid: Grid) -> Header | None:
        """The first row that names a required column and one more, which may be one of passwords."""
        above: Record = (-1, [])
        for (line, cells), (next_line, below) in pairwise([*first_records(grid), (0, [])]):
            names = {self.column_of(cell) or is_password(cell) for cell in cells} - {False}
            if names & set(self.required) and next_line == line + 1 and self._continues(cells, below):
                joined = [under or over for over, under in zip_longest(cells, below, fillvalue="")]
                if {self.column_of(cell) for cell in joined} & set(self.required):
                    return Header(next_line, self._under(cells, joined), [cells, below])
            if names & set(self.required) and len(names) > 1 and line <= HEADER_WITHIN:
                # A title starts in the first column. A heading over several columns does not.
                groups = ["", *above[1][1:]] if above[0] == line - 1 else []
                return Header(line, self._under(groups, cells), [cells])
            above = line, cells
        return None

    def _under(self, above: list[str], cells: list[str]) -> list[str]:
        """Add to MAC, IP and Serial whose they are, where BMC or PDU stands over them or to their left."""
        headings, owner = [], ""
        for over, cell in zip_longest(above[: len(cells)], cells, fillvalue=""):
            owner = over or owner
            said, column = words(owner), self._columns.get(self.column_of(cell) or "")
            if "bmc" in said and len(said) <= 2 and _NEEDS_OWNER.fullmatch(_letters(cell)):
                headings.append(f"BMC {cell}")
            elif column and column.identifies and said & column.unless and not said & _SERVERS:
                headings.append(f"{cell} ({owner})")
            else:
                headings.append(cell)
        return headings

    def _continues(self, cells: list[str], below: list[str]) -> bool:
        """Whether ``below`` is the second row of a header that has two."""
        added = [(over, under) for over, under in zip_longest(cells, below, fillvalue="") if under not in ("", over)]
        names = [under for over, under in added if self.column_of(over) in self.required]
        are_headings = all(self.column_of(under) or _NEEDS_OWNER.fullmatch(_letters(under)) for under in names)
        return are_headings and any(_NEEDS_OWNER.fullmatch(_letters(under)) for _, under in added)
