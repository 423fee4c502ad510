"""Moves the passwords of a vendor's delivery sheet to the vault."""

import re
from collections.abc import Container, Iterator
from pathlib import Path
from typing import NamedTuple

from rackwright.base.errors import UsageError
from rackwright.base.files import write_atomically
from rackwright.site.load import description_file, node_names, read_description, secrets_path
from rackwright.site.problems import InvalidSiteError, Problem
from rackwright.site.sheet import TABLE, node_name, read_sheet
from rackwright.site.tables.cells import damage
from rackwright.site.tables.grid import TableFile
from rackwright.site.tables.headings import BMC
from rackwright.site.tables.passwords import Password, passwords
from rackwright.state.secrets import DELIVERED
from rackwright.state.vault import Vault

_FILLER = "(default|factory|unique|initial|delivered|admin|root)*"
_WORD = "(password|passwd|pass|pwd|pw)"
_OF_A_BMC = re.compile(rf"{_FILLER}({BMC}\d*{_FILLER}{_WORD}|{_WORD}{_FILLER}{BMC}){_FILLER}")


class Moved(NamedTuple):
    vault: Path
    secrets: list[str]
    sheets: list[Path]


def _prefix(heading: str) -> str:
    words = re.findall("[a-z0-9]+", heading.lower()[:80])
    return DELIVERED if _OF_A_BMC.fullmatch("".join(words)) else "_".join(["sheet", *words])


def _named_passwords(sheet: TableFile) -> Iterator[tuple[str, Password]]:
    """Each with the name in its row. Hidden worksheets go into Git too."""
    for grid in sheet.grids:
        if header := TABLE.headings.find(grid):
            at = [TABLE.headings.column_of(heading) for heading in header.headings].index("name")
            yield from (("".join(found.row[at : at + 1]).lower(), found) for found in passwords(grid, header))


def _doubt(password: str, name: str, nodes: Container[str]) -> tuple[str, str] | None:
    """Why this may not be the password of this node, and the remedy. A row that is commented out may name any."""
    if not name.lstrip("# "):
        return "this row has a password and no name", "Fill the name in."
    if (not name.startswith("#") or damage(name)) and node_name(name, nodes) not in nodes:
        return "this row has a password, and names no node of the site", "Fix the name, or add the node."
    if not password.isprintable():
        return "this password has a line break or an invisible character", "Look for a stray quote in this row."
    return ("this password is damaged", f"{remedy}.") if (remedy := damage(password)) else None


def _take(files: list[Path], nodes: Container[str]) -> tuple[dict[str, str], dict[Path, bytes]]:
    """The passwords by the names of their secrets, and without them each file that had any."""
    secrets: dict[str, str] = {}
    emptied: dict[Path, bytes] = {}
    problems: list[Problem] = []
    for file in files:
        sheet, reading = TABLE.open(file), read_sheet(file, nodes)
        found = list(_named_passwords(sheet))
        for name, password in found:
            secret = f"{_prefix(password.heading)}_{node_name(name.lstrip('# '), nodes)}"
            doubt = _doubt(password.text, name, nodes)
            if not doubt and secrets.setdefault(secret, password.text) != password.text:
                remedy = "Give each column its own heading, and each node one row."
                doubt = f"a second, different password would be {secret}", remedy
            if doubt:
                problems.append(Problem(password.cell.grid.file, password.cell.line, *doubt))
        problems += [problem for problem in reading.passwords if problem.remedy != TABLE.no_passwords]
        if found or file == files[0]:
            # In a row with a cell too many or too few, the password is not under its heading.
            problems += reading.problems
        if found:
            emptied[file] = sheet.without([password.cell for _, password in found])
    if problems:
        raise InvalidSiteError(problems)
    return secrets, emptied


def move_to_vault(site: str, password_file: str | None) -> Moved:
    """The vault is written first, so a kill or a full disk loses nothing."""
    description = description_file(site)
    _, cluster, problems = read_description(description)
    if problems:
        raise InvalidSiteError(problems)
    path, files = secrets_path(description.parent, cluster), TABLE.files(description.parent)
    if not files:
        raise UsageError(f"{description.parent} has no nodes.csv or nodes.xlsx")
    found, emptied = _take(files, node_names(cluster))
    if not found:
        return Moved(path, [], [])
    vault = Vault(password_file, new=not path.exists())
    stored = vault.read(path) if path.exists() else {}
    if differing := [name for name, password in found.items() if stored.get(name, password) != password]:
        raise UsageError(
            f"{path} has other values than the sheet for {', '.join(differing)}. Nothing was changed. "
            "Remove the wrong ones from the sheet, or from the vault with `ansible-vault edit`."
        )
    target = path
    try:
        vault.write(path, stored | found)
        for target, content in emptied.items():
            write_atomically(target.resolve(), content, target.stat().st_mode & 0o777)
    except OSError as error:
        raise UsageError(f"cannot write {target}: {error.strerror}. No password is lost: run this again.") from error
    return Moved(path, list(found), list(emptied))
