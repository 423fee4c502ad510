"""The options that choose a part of a version."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rwmeta.cli.common import Run, option, say
from rwmeta.client.selection import plain_path
from rwmeta.errors import Invalid, NoSuchPath

_MANY = {"action": "append", "default": []}
PART = (
    option("--path", "a file or a folder of the version; may be repeated", dest="paths", metavar="PATH", **_MANY),
    option("--match", "files by a pattern in quotes, such as '*/front/*.jpg'; may be repeated", **_MANY),
    option("--table", "a CSV file with a path in each row", type=Path),
    option("--column", "the table's column of paths; default: path", default="path"),
)


def _rows(table: Path, column: str) -> Iterator[tuple[str, str]]:
    from rwmeta.steps.table import rows, tables

    for file in tables(table, [column], say):
        for row in rows(file, [column], say):
            try:
                if (path := plain_path(row.wanted[0])) == ".":
                    raise Invalid("it names no file and no folder")
            except Invalid as error:
                raise Invalid(f"{row.place}: column {column}: {error}") from None
            yield path, row.place


def is_chosen(run: Run) -> bool:
    return bool(run.paths or run.match or run.table)


@contextmanager
def chosen_paths(run: Run) -> Iterator[list[str]]:
    """Give the paths of --path and --table. The error for one that a version lacks names its row."""
    if not is_chosen(run):
        raise Invalid("name some files with --path, --match or --table")
    places = dict(_rows(run.table, run.column)) if run.table else {}
    if run.table and not places:
        raise Invalid(f"{run.table} has no row below its header")
    try:
        yield [*run.paths, *places]
    except NoSuchPath as error:
        if error.path not in places:
            raise
        raise Invalid(f"{places[error.path]}: {error}") from None
