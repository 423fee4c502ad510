"""Reads and rewrites a CSV file, whatever its separator."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from pathlib import Path

from rackwright.site.problems import refusal
from rackwright.site.tables.grid import CellAt, Grid, Record
from rackwright.site.tables.unread import is_identifier
from rackwright.site.text import read_text

_SEPARATORS = ",;\t|"


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Whether a record's line breaks are those between rows. A note or a heading may have line breaks of its own."""
    first, *later = (line.split(separator) for line in re.split(r"[\r\n]+", separator.join(cells)))
    if not (rows := [row for row in later if len(row) > 1]):
        return False

    start, *starts = (re.sub(r"\d+", "0", row[0].strip()) for row in (first, *rows))
    is_rectangle = all(len(row) >= len(cells) > 1 for row in (first, *later))
    starts_alike = "0" in start and start in starts  # As gpu01 and gpu02 do.
    return (
        is_rectangle or starts_alike or any(len(row) >= len(cells) - 1 and any(map(is_identifier, row)) for row in rows)
    )


class CsvFile:
    def __init__(self, path: Path, limit: int, has_header: Callable[[Grid], object]) -> None:
        """The separator is the first with which the file has a header."""
        self._path, self._text = path, read_text(path, limit)
        if not self._text.strip():
            remedy = "Fill it in, or remove it. A shell's > empties a file before the command reads the site."
            raise refusal(path, "the file is empty", remedy)
        self._separator = next((s for s in _SEPARATORS if has_header(self._grid(s, strict=False))), ",")
        self.grids = [self._grid(self._separator, strict=True)]

    def _grid(self, separator: str, strict: bool) -> Grid:
        return Grid(str(self._path), partial(self._records, separator, strict), separator)

    def _records(self, separator: str, strict: bool) -> Iterator[Record]:
        lines = io.StringIO(self._text, newline="")
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
        line = 1
        try:
            for cells in reader:
                if strict and reader.line_num > line and _swallows_rows(cells, separator):
                    message = f"a quote mark joins lines {line} to {reader.line_num} into one row"
                    remedy = "Remove the stray quote marks. If it is one cell, remove its line breaks."
                    raise refusal(self._path, message, remedy, line)
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            remedy = "Look for a stray or unclosed quote in this row."
            raise refusal(self._path, f"not valid CSV: {error}", remedy, line) from None

    def with_rows(self, rows: Iterable[Iterable[object]]) -> str:
        """Its text as it is, and these rows after it."""
        ending = "\r\n" if "\r\n" in self._text else "\n"
        output = io.StringIO()
        csv.writer(output, delimiter=self._separator, lineterminator=ending).writerows(rows)
        return self._text.rstrip("\r\n") + ending + output.getvalue()

    def without(self, cells: Collection[CellAt]) -> bytes:
        emptied, output = {(cell.line, cell.column) for cell in cells}, io.StringIO()
        ending = "\r\n" if "\r\n" in self._text else "\n"
        csv.writer(output, delimiter=self._separator, lineterminator=ending).writerows(
            ["" if (line, column) in emptied else cell for column, cell in enumerate(row)]
            for line, row in self.grids[0].records()
        )
        return output.getvalue().encode()
