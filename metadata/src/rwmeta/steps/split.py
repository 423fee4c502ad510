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
    file_columns: Sequence[str] = ()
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
        return [*position, *self.file_columns, *self._group_column]

    def files_of(self, row: Row, top: Path, table: Path) -> list[Path]:
        """The files that a row names, from the input's top. With ``skip_missing``, none unless all are there."""
        found = []
        for column, cell in zip(self.file_columns, row.wanted[2 * self._needs_position :], strict=False):
            try:
                found += [named_file(top, table, cell)] if cell else []
                if cell and not (top / found[-1]).is_file():
                    if self.skip_missing:
                        return []
                    raise Invalid(f"there is no file {top / found[-1]}. To leave such rows out, give --skip-missing")
            except (Invalid, OSError) as error:
                raise Invalid(f"{row.place}: {column}: {error}") from None
        return found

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
    found = tables(source, rule.columns, note, patterns, bool(rule.file_columns))
    files = {file: uncompressed(file.relative_to(top)) for file in found}
    # The split of each file that a row names, under any of its links. A table has none.
    owners = {(top / name).resolve(): "" for name in files.values()}
    train, validation = Points(rule.gap_metres), Points(rule.gap_metres)
    kept_from = {"train": [], "validation": [train], "test": [train, validation]}
    for file, name in files.items():  # Nothing is written unless all is readable.
        for row, part, at in rule.placed(file, name, note):
            if at and part != "test":
                (train if part == "train" else validation).add(at)
            for named in rule.files_of(row, top, name):
                if (owner := owners.setdefault((top / named).resolve(), part)) != part:
                    cause = f"belongs to a row of {owner} too: such rows must be in one group of --group-by"
                    raise Invalid(f"{row.place}: {named} {cause if owner else 'is a table'}")
    if rule.skip_missing and not any(owners.values()):
        raise Invalid(f"no row's {rule.file_columns[0]} names a file that is there, from its table's folder")
    counts = dict.fromkeys((*PERCENT, SET_ASIDE, *[SKIPPED] * rule.skip_missing), 0)
    for part in PERCENT:
        (output / part).mkdir(parents=True)
    for file, name in files.items():
        with ExitStack() as opened:
            writers = {}
            for row, drawn, at in rule.placed(file, name):
                if not (its_files := rule.files_of(row, top, name)) and rule.skip_missing:
                    counts[SKIPPED] += 1
                    continue
                part = SET_ASIDE if at and any(points.has_near(at) for points in kept_from[drawn]) else drawn
                for named in its_files if part != SET_ASIDE else ():
                    if not (link := output / part / named).exists():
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
