"""Reads and rewrites an .xlsx workbook."""

import io
import re
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.worksheet.worksheet import Worksheet

from rackwright.site.problems import refusal
from rackwright.site.tables.cells import EXACT_DIGITS, UNCALCULATED
from rackwright.site.tables.grid import CellAt, Grid, Record
from rackwright.site.tables.workbook_limits import MAX_BYTES, TooLargeError, check_size
from rackwright.site.text import read_bytes

_MAX_CELLS = 4_000_000


class WorkbookFile:
    def __init__(self, path: Path) -> None:
        data = read_bytes(path, MAX_BYTES)
        try:
            check_size(data)
            self._book = _load(data)
            found = {sheet: _texts(sheet) for sheet in self._book.worksheets}
            _check_extent([row for rows in found.values() for row in rows.values()])
        except TooLargeError as error:
            remedy = "Save only the table, as CSV."
            raise refusal(path, f"the workbook is past the limit of {error}", remedy) from None
        except Exception as error:  # openpyxl has no error of its own for a damaged file.
            remedy = "Open it in a spreadsheet, and save it as an Excel workbook (.xlsx) with no password."
            raise refusal(path, "this is no .xlsx workbook, or it is damaged or encrypted", remedy) from error
        filled = {sheet: rows for sheet, rows in found.items() if rows}
        self._sheets = {
            Grid(
                f"{path}[{''.join(filter(str.isprintable, sheet.title))}]" if len(filled) > 1 else str(path),
                _records(rows).__iter__,
                hidden=sheet.sheet_state != "visible",
                title=sheet.title,
            ): sheet
            for sheet, rows in filled.items()
        }
        self.grids = list(self._sheets)

    def without(self, cells: Collection[CellAt]) -> bytes:
        for grid, line, column in cells:
            cell: Any = self._sheets[grid].cell(line, column + 1)
            if cell.value is not None:  # Of merged cells, only the first has one.
                cell.hyperlink = None  # A spreadsheet links p@ssword to mailto:p@ssword.
                cell.value = None
        for sheet in self._book.worksheets:
            sheet._pivots.clear()  # type: ignore[attr-defined]  # Pivot tables and filters keep copies of cells.
            sheet.auto_filter.filterColumn = []
        output = io.BytesIO()
        self._book.save(output)
        return output.getvalue()


def _cells(sheet: Worksheet) -> dict[tuple[int, int], Any]:
    """The cells that the file has. iter_rows() would also make those between them, which can be billions."""
    return sheet._cells


def _load(data: bytes) -> openpyxl.Workbook:
    """The workbook, with each formula replaced by the value that was saved with it, if there is one."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are about styles and extensions.
        book = openpyxl.load_workbook(io.BytesIO(data), keep_links=False)
        formulas = [cell for sheet in book.worksheets for cell in _cells(sheet).values() if cell.data_type == "f"]
        values = openpyxl.load_workbook(io.BytesIO(data), keep_links=False, data_only=True) if formulas else book
    for cell in formulas:
        saved = values[cell.parent.title].cell(cell.row, cell.column)
        if saved.value is not None or saved.data_type != "n":
            cell.value = saved.value
            cell.data_type = "n" if saved.value is None else saved.data_type
    return book


def _text(cell: Any) -> str:
    """What the cell would be in a CSV file. A number that has been rounded gets the form that shows it."""
    value = cell.value
    if cell.data_type == "f":
        return UNCALCULATED
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value).replace("_x000D_", "\r")
    if abs(value) >= 10**EXACT_DIGITS:
        return f"{value:.5E}"
    width = len(cell.number_format) if re.fullmatch("0{1,32}", cell.number_format) else 1
    return f"{int(value):0{width}}" if value == int(value) else str(value)


def _texts(sheet: Worksheet) -> dict[int, dict[int, str]]:
    """By row and column. A value that is merged over several rows is in each of them."""
    rows: dict[int, dict[int, str]] = {}
    for (row, column), cell in _cells(sheet).items():
        if text := _text(cell):
            rows.setdefault(row, {})[column] = text
    for merged in sheet.merged_cells.ranges:
        if text := rows.get(merged.min_row, {}).get(merged.min_col, ""):
            for row in range(merged.min_row + 1, merged.max_row + 1):
                if row in rows:
                    rows[row][merged.min_col] = text
    return rows


def _check_extent(rows: list[dict[int, str]]) -> None:
    if sum(map(max, rows)) > _MAX_CELLS:
        raise TooLargeError(f"{_MAX_CELLS:,} cells, empty ones included")
    if sum(len(text) for row in rows for text in row.values()) > MAX_BYTES:
        raise TooLargeError(f"{MAX_BYTES // 2**20} MiB of text")


def _records(rows: dict[int, dict[int, str]]) -> list[Record]:
    return [(line, [row.get(column, "") for column in range(1, max(row) + 1)]) for line, row in sorted(rows.items())]
