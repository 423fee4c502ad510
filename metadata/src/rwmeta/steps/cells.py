"""What a table's cell stands for: a number, or a file."""

import posixpath
import re
from pathlib import Path

from rwmeta.errors import Invalid


def number(text: str) -> float | None:
    """None if it is no number. It may have a decimal comma."""
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        raise Invalid(
            f"{text!r} may have a decimal comma or a thousands separator: write it with a point, or with none"
        )
    try:
        return None if "_" in text else float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None


def named_file(table: Path, cell: str) -> Path:
    """The file that a cell names from its table's folder. Both paths start at the input's top, and stay in it."""
    path = posixpath.normpath(table.parent / cell)
    if path.startswith("/") or path.partition("/")[0] == ".." or "\0" in path:
        raise Invalid(f"{cell[:200]!r} is outside the input: name the file from its table's folder")
    return Path(path)
