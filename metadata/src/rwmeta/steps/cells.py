"""What a table's cell stands for: a number, text, or a file."""

import posixpath
import re
from decimal import Decimal, InvalidOperation
from pathlib import Path

from rwmeta.errors import Invalid


def number(cell: str) -> Decimal | None:
    """Exactly, since ids and times have more digits than a float keeps. None if it is no number."""
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", cell):
        raise Invalid(
            f"{cell!r} may have a decimal comma or a thousands separator: write it with a point, or with none"
        )
    try:
        found = Decimal(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except InvalidOperation:
        return None
    return None if "_" in cell or found.is_snan() else found


def text(cell: str) -> str:
    try:
        cell.encode()
    except UnicodeEncodeError:
        raise Invalid(f"{cell[:50]!r} is not UTF-8: save the table as CSV UTF-8") from None
    return cell


def named_file(top: Path, table: Path, cell: str) -> Path:
    """The file that a cell names from its table's folder. ``table`` and the result start at ``top``."""
    path = posixpath.normpath(table.parent / text(cell))
    if path.startswith("/") or path.partition("/")[0] == ".." or "\0" in path:
        raise Invalid(f"{cell[:200]!r} is outside the input: name the file from its table's folder")
    if ".." in cell and (top / path).resolve() != (top / table.parent / cell).resolve():
        raise Invalid(f"{cell[:200]!r} goes up from a linked folder: name the file without that")
    return Path(path)
