"""Reads and rewrites a CSV file, whatever its separator."""

import csv
import io
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path

from rackwright.site.problems import refusal
from rackwright.site.tables.grid import CellAt, Grid, Record
from rackwright.site.text import read_text

_SEPARATORS = ",;\t|"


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
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            remedy = "Look for a stray or unclosed quote in this row."
            raise refusal(self._path, f"not valid CSV: {error}", remedy, line) from None

    def without(self, cells: Collection[CellAt]) -> bytes:
        emptied, output = {(cell.line, cell.column) for cell in cells}, io.StringIO()
        ending = "\r\n" if "\r\n" in self._text else "\n"
        csv.writer(output, delimiter=self._separator, lineterminator=ending).writerows(
            ["" if (line, column) in emptied else cell for column, cell in enumerate(row)]
            for line, row in self.grids[0].records()
        )
        return output.getvalue().encode()
