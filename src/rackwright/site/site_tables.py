"""Chooses and reads the tables in a site's folder.

Of a CSV file and a workbook with the same name, the CSV file is used. The workbook must not contradict it.
"""

from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

from rackwright.site import cables, sheet
from rackwright.site.cable_rows import CONTRADICTIONS, cables_of, uncabled
from rackwright.site.model import Cluster
from rackwright.site.problems import InvalidSiteError, Problem
from rackwright.site.roster import Node
from rackwright.site.tables.csv_file import CsvFile
from rackwright.site.tables.passwords import password_header, password_problems
from rackwright.site.tables.unread import sheets_in

T = TypeVar("T")


@dataclass(frozen=True)
class Found(Generic[T]):
    content: T | None = None
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)


def read_nodes(folder: Path, names: Container[str]) -> Found[list[sheet.Row]]:
    try:
        readings = [sheet.read_sheet(file, names) for file in sheet.TABLE.files(folder)]
    except InvalidSiteError as error:
        return Found(problems=error.problems)
    if not readings:
        return Found()
    used, *others = readings
    rows, problems = sheet.rows_of(used.entries, names)
    problems += sheet.disagreements(rows, (entry for other in others for entry in other.entries))
    passwords = [problem for reading in readings for problem in reading.passwords]
    return Found(rows, used.problems + problems + passwords, used.warnings)


def read_cables(folder: Path, cluster: Cluster, nodes: list[Node]) -> Found[cables.CableList]:
    try:
        files = cables.TABLE.files(folder)
    except InvalidSiteError as error:
        return Found(problems=error.problems)
    if not files:
        return Found()
    used, *others = readings = [cables.TABLE.read(file) for file in files]
    listed, problems = cables_of(used.entries, cluster, nodes)
    if not (used.entries or used.problems):
        problems.append(Problem(str(files[0]), 1, "there is no cable in it", "List the cables, or remove the file."))
    for other in others if not problems else ():
        _, together = cables_of(used.entries + other.entries, cluster, nodes)
        problems += [problem for problem in together if problem.kind in CONTRADICTIONS]
    passwords = [problem for reading in readings for problem in reading.passwords]
    warnings = used.warnings + ([] if used.problems or problems else uncabled(str(files[0]), listed, nodes))
    return Found(listed, used.problems + problems + passwords, warnings)


def passwords_in_other_sheets(folder: Path) -> list[Problem]:
    """They would go into Git with the folder. One that cannot be read is named by ``unused_sheets``."""
    remedy = "Move this file out of the site's folder, or make it the site's sheet and import its secrets."
    names = {f"{table.stem}.{suffix}" for table in (sheet.TABLE, cables.TABLE) for suffix in ("csv", "xlsx")}
    problems = []
    for file in (file for file in sheets_in(folder) if file.name.lower() not in names):
        with suppress(InvalidSiteError):
            is_workbook = file.suffix.lower() in (".xlsx", ".xlsm")
            opened = (
                sheet.TABLE.open(file) if is_workbook else CsvFile(file, sheet.TABLE.max_csv_bytes, password_header)
            )
            problems += [
                found for grid in opened.grids for found in password_problems(grid, password_header(grid), remedy)
            ]
    return problems


def unused_sheets(folder: Path) -> list[Problem]:
    reasons: dict[Path, str | None] = dict.fromkeys(
        sheets_in(folder), "To use it, save it as nodes.csv, nodes.xlsx, cables.csv or cables.xlsx, and move it away."
    )
    for used, *others in filter(None, (sheet.TABLE.files(folder), cables.TABLE.files(folder))):
        reasons |= dict.fromkeys(others, f"{used.name} is used in its place. Keep one of the two.")
        reasons[used] = None
    return [Problem(str(file), 1, "this file is not used", remedy) for file, remedy in reasons.items() if remedy]
