"""The options that choose a part of a version."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from rwmeta.api import Version
from rwmeta.cli.common import MANY, Run, option, say
from rwmeta.client.selection import has_path, plain_path
from rwmeta.errors import Invalid, NoSuchPath
from rwmeta.steps.conditions import Condition
from rwmeta.steps.table import AS_THEY_ARE, plain, rows, tables

PART = (
    option("--path", "a file or a folder of the version; may be repeated", dest="paths", metavar="PATH", **MANY),
    option("--match", "files by a pattern in quotes, such as '*/front/*.jpg'; may be repeated", **MANY),
    option("--table", "a CSV file, or a folder of them, with a path in each row; may be repeated", type=Path, **MANY),
    option("--column", "the table's column of paths; default: path"),
    option("--where", "only the table's rows for which this holds, such as 'night > 0.8'; may be repeated", **MANY),
)


def _path(cell: str, is_there: Callable[[str], bool]) -> str:
    """Spaces around a cell are layout, unless the version has that very path."""
    if cell.encode(errors=AS_THEY_ARE) != cell.encode(errors="replace"):
        raise Invalid("the path is not UTF-8: save the table as CSV UTF-8")
    if (path := plain_path(cell.strip())) == ".":
        raise Invalid("it names no file and no folder")
    return plain_path(cell) if cell != cell.strip() and is_there(cell) else path


def _rows(table: Path, column: str, where: list[str], is_there: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    conditions = [Condition.read(text) for text in where]
    columns = [column, *(condition.column for condition in conditions)]
    for file in tables(table, columns, say):
        index = None
        for row in rows(file, columns, say):
            if index is None:
                index = [plain(name) for name in row.header].index(plain(column))
            try:
                if all(condition.holds(cell) for condition, cell in zip(conditions, row.wanted[1:], strict=True)):
                    yield _path(row.cells[index], is_there), row.place
            except Invalid as error:
                raise Invalid(f"{row.place}: {error}") from None


def is_chosen(run: Run) -> bool:
    return bool(run.paths or run.match or run.table or run.column or run.where)


@contextmanager
def chosen_paths(run: Run, version: Version) -> Iterator[list[str]]:
    """Give the paths of --path and --table. The error for one that the version lacks names its row."""
    if (run.column or run.where) and not run.table:
        raise Invalid("--column and --where need --table")
    if not is_chosen(run):
        raise Invalid("name some files with --path, --match or --table")
    is_there = partial(has_path, run.client._connection, version)
    places = dict(row for table in run.table for row in _rows(table, run.column or "path", run.where, is_there))
    if run.table and not places:
        named = ", ".join(map(str, run.table))
        raise Invalid(f"{named} has no row {'for which --where holds' if run.where else 'below its header'}")
    try:
        yield [*run.paths, *places]
    except NoSuchPath as error:
        if error.path not in places:
            raise
        raise Invalid(f"{places[error.path]}: {error}") from None
