"""Splits rows by geographic cell or by group. A split follows from the cell or group alone, so new rows move none."""

import csv
import hashlib
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import IO

from rwmeta.errors import Invalid
from rwmeta.steps.cells import named_file
from rwmeta.steps.nearby import Point, Points, point
from rwmeta.steps.table import AS_THEY_ARE, Note, Row, plain, rows, tables, uncompressed

PERCENT = {"train": 75, "validation": 15, "test": 10}
SET_ASIDE, SKIPPED = "set_aside", "skipped"
EXCLUDED = ".excluded"  # The suffix of rows that are set aside, which no search for *.csv finds.
_TABS = (".tsv", ".txt")
_DECIMAL = re.compile(r"[-+]?(\d{1,3}(\.\d{0,40})?|\.\d{1,40})([eE][-+]?\d\d?)?")


def _draw(text: str) -> str:
    """This must never change: a model's test rows would become another's training rows."""
    draw = int.from_bytes(hashlib.sha256(text.encode(errors=AS_THEY_ARE)).digest()[:8]) % 100
    return "train" if draw < PERCENT["train"] else "validation" if draw < 100 - PERCENT["test"] else "test"


def split_of(latitude: Fraction, longitude: Fraction, cell_degrees: Fraction, salt: str = "") -> str:
    east = 0 if abs(latitude) == 90 else (longitude + 180) % 360
    return _draw(f"{salt}:{math.floor((latitude + 90) / cell_degrees)}:{math.floor(east / cell_degrees)}")


def _position(row: Row, columns: tuple[str, str]) -> tuple[Fraction, Fraction]:
    found = []
    for text, column, most in zip(row.wanted[:2], columns, (90, 360), strict=True):
        # No coordinate reaches a thousand, so a comma can only be a decimal one.
        bare = text.replace(",", ".").replace("\N{MINUS SIGN}", "-").removesuffix("\N{DEGREE SIGN}")
        if not _DECIMAL.fullmatch(bare) or abs(float(bare)) > most:
            raise Invalid(f"{row.place}: {column} is {text[:50]!r}, not decimal degrees from -{most} to {most}")
        found.append(Fraction(bare))
    return found[0], found[1]


@dataclass(frozen=True)
class Rule:
    cell_degrees: Fraction = Fraction("0.01")
    position: tuple[str, str] = ("latitude", "longitude")
    salt: str = ""
    group_by: str | None = None  # A column, `column:NAME`, or `file`.
    gap_metres: float = 100
    file_column: str | None = None
    skip_missing: bool = False

    @property
    def _needs_position(self) -> bool:
        return bool(self.gap_metres or not self.group_by)

    @property
    def _group_column(self) -> list[str]:
        return (
            [self.group_by.removeprefix("column:")] if self.group_by and self.group_by not in ("file", "file:") else []
        )

    @property
    def columns(self) -> list[str]:
        position = self.position if self._needs_position else ()
        return [*position, *filter(None, [self.file_column]), *self._group_column]

    def file_of(self, row: Row, top: Path, table: Path) -> Path | None:
        """The file that a row names, from the input's top."""
        if not (self.file_column and (cell := row.wanted[2 if self._needs_position else 0])):
            return None
        try:
            if (top / (name := named_file(table, cell))).is_file():
                return name
            if self.skip_missing:
                return None
            raise Invalid(f"there is no file {top / name}. To leave such rows out, give --skip-missing")
        except (Invalid, OSError) as error:
            raise Invalid(f"{row.place}: {self.file_column}: {error}") from None

    def placed(self, file: Path, name: Path, note: Note = lambda _: None) -> Iterator[tuple[Row, str, Point | None]]:
        """Each row of a file with its split, and with its position if there is a gap to keep."""
        for count, row in enumerate(rows(file, self.columns, note)):
            if not count and self.group_by == "file" and "file" in map(plain, row.header):
                raise Invalid(f"{file} has a column named file: say --group-by column:file, or file: for each table")
            if self._group_column and not row.wanted[-1]:
                raise Invalid(f"{row.place}: {self._group_column[0]} is empty, so the row is in no group")
            north, east = _position(row, self.position) if self._needs_position else (Fraction(), Fraction())
            if self.group_by:
                part = _draw(f"{self.salt}:group:{_group(row.wanted[-1]) if self._group_column else name}")
            else:
                part = split_of(north, east, self.cell_degrees, self.salt)
            yield row, part, point(float(north), float(east)) if self.gap_metres else None


def _group(cell: str) -> str:
    """One name for the ways in which tables spell a group: A and a, or 7, 007 and 7.0."""
    return re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", cell.casefold())


def _target(output: Path, part: str, name: Path) -> Path:
    return output / "set-aside" / f"{name}{EXCLUDED}" if part == SET_ASIDE else output / part / name


def split(
    source: Path, output: Path, rule: Rule, note: Note = lambda _: None, patterns: Sequence[str] = ()
) -> dict[str, int]:
    """Write each file's rows to OUTPUT/SPLIT/ under the file's own name. Return the number of rows in each split.

    Of two rows that are too near, the one in the later split is set aside. So no model that was trained on an
    earlier version is tested beside one of its rows either.
    """
    if not 0 < rule.cell_degrees <= 180:
        raise Invalid("a cell must be wider than 0 and at most 180 degrees")
    if not 0 <= rule.gap_metres < math.inf:
        raise Invalid("the gap must be 0 metres or more")
    if taken := [output / part for part in (*PERCENT, "set-aside") if (output / part).exists()]:
        raise Invalid(f"{taken[0]} exists already")
    if output.resolve().is_relative_to(source.resolve()):
        raise Invalid(f"{output} lies in {source}, so the next split would read its rows twice")
    top = source if source.is_dir() else source.parent
    found = tables(source, rule.columns, (lambda _: None) if rule.file_column else note, patterns)
    files = {file: uncompressed(file.relative_to(top)) for file in found}
    owners = dict.fromkeys(files.values(), "")  # The split of each file that a row names. A table has none.
    train, validation = Points(rule.gap_metres), Points(rule.gap_metres)
    kept_from = {"train": [], "validation": [train], "test": [train, validation]}
    for file, name in files.items():  # Nothing is written unless all is readable.
        for row, part, at in rule.placed(file, name, note):
            if at and part != "test":
                (train if part == "train" else validation).add(at)
            if (named := rule.file_of(row, top, name)) and owners.setdefault(named, part) != part:
                cause = f"belongs to a row of {owners[named]} too: use --group-by" if owners[named] else "is a table"
                raise Invalid(f"{row.place}: {named} {cause}")
    if rule.skip_missing and not any(owners.values()):
        raise Invalid(f"no row's {rule.file_column} names a file that is there, from its table's folder")
    counts = dict.fromkeys((*PERCENT, SET_ASIDE, *[SKIPPED] * rule.skip_missing), 0)
    for part in PERCENT:
        (output / part).mkdir(parents=True)
    for file, name in files.items():
        with ExitStack() as opened:
            writers = {}
            for row, drawn, at in rule.placed(file, name):
                if not (named := rule.file_of(row, top, name)) and rule.skip_missing:
                    counts[SKIPPED] += 1
                    continue
                part = SET_ASIDE if at and any(points.has_near(at) for points in kept_from[drawn]) else drawn
                if named and part != SET_ASIDE and not (link := output / part / named).exists():
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to((top / named).absolute())
                if part not in writers:
                    (target := _target(output, part, name)).parent.mkdir(parents=True, exist_ok=True)
                    out = opened.enter_context(target.open("w", encoding="utf-8", errors=AS_THEY_ARE, newline=""))
                    writers[part] = csv.writer(
                        _UnixLines(out), delimiter="," if name.suffix.lower() not in _TABS else "\t"
                    )
                    writers[part].writerow(row.header)
                writers[part].writerow(row.cells)
                counts[part] += 1
    return counts


@dataclass(frozen=True)
class _UnixLines:
    """Ends each row with LF. A writer that is told to do so itself leaves a cell with a lone CR unquoted."""

    out: IO[str]

    def write(self, row: str) -> int:
        return self.out.write(row.removesuffix("\r\n") + "\n")
