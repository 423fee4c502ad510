"""Workbooks for the tests."""

import csv
import io
import zipfile

import openpyxl


def workbook(**sheets):
    """Each worksheet is given as CSV, or as rows of values."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in csv.reader(io.StringIO(rows)) if isinstance(rows, str) else rows:
            sheet.append([None if cell == "" else cell for cell in row])
    return book


def parts_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def patch(path, old, new, part="xl/worksheets/sheet1.xml"):
    """Change a saved workbook's XML, to get what openpyxl does not write."""
    parts = parts_of(path)
    assert old in parts[part]
    parts[part] = parts[part].replace(old, new, 1)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
