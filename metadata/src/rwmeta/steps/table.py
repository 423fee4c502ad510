"""Reads CSV files as people and spreadsheets save them, and leaves each cell as it is."""

import bz2
import csv
import fnmatch
import gzip
import json
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from rwmeta.errors import Invalid

HEADER_LINES = 50  # The header is looked for this far down, below any title.
AS_THEY_ARE = "surrogateescape"
"""Bytes that are not UTF-8 pass through unchanged, so a legacy encoding need not be guessed."""
_COMPRESSED: dict[str, Callable[..., IO[Any]]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_UNREADABLE = {".xlsx", ".xls", ".ods", ".parquet", ".feather", ".zip", ".zst", ".tar", ".tgz"}
Note = Callable[[str], object]


class NoHeader(Invalid):
    """A file has no line that names the wanted columns."""


class Row(NamedTuple):
    place: str  # FILE:LINE
    header: list[str]
    cells: list[str]
    wanted: list[str]


def plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def uncompressed(name: Path) -> Path:
    return name.with_suffix("") if name.suffix.lower() in _COMPRESSED else name


@contextmanager
def _opened(file: Path) -> Iterator[IO[str]]:
    opener = _COMPRESSED.get(file.suffix.lower(), open)
    try:
        with opener(file, "rb") as data:
            encoding = json.detect_encoding(data.read(4))
        with opener(file, "rt", encoding=encoding, errors=AS_THEY_ARE, newline="") as text:
            yield text
    except (UnicodeError, EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        raise Invalid(f"{file} cannot be read: {error}") from None


def visible(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Each file once, however many links lead to it."""
    for path in sorted(folder.iterdir(), key=lambda path: (path.is_symlink(), path)):
        if not path.name.startswith((".", "~$")) and path.resolve() not in seen:
            seen.add(path.resolve())
            yield from visible(path, seen) if path.is_dir() else [path]


def _has_header(file: Path, columns: Sequence[str]) -> bool:
    try:
        with _opened(file) as text:
            _find_header(file, text, columns)
    except NoHeader:
        return False
    return True


def fits(path: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch.fnmatchcase(path, pattern.removeprefix("./")) for pattern in patterns or ["*"])


def tables(
    place: Path, columns: Sequence[str], note: Note, patterns: Sequence[str] = (), has_files: bool = False
) -> list[Path]:
    """The file itself, or the tables under a folder. Excel saves its Unicode Text as .txt.

    With ``has_files``, rows name the other files, so only those that may be tables are noted as left out.
    """
    if not place.exists():
        raise Invalid(f"{place} does not exist")
    found: dict[Path, Path] = {}
    others = []
    for file in visible(place, {place.resolve()}) if place.is_dir() else [place]:
        if file != place and not fits(str(file.relative_to(place)), patterns):
            continue
        name = uncompressed(file)
        suffix = name.suffix.lower()
        if suffix in _UNREADABLE:
            raise Invalid(f"{file} may hold rows, and only CSV can be read: save it as CSV, or move it away")
        if file == place or suffix in (".csv", ".tsv") or (suffix == ".txt" and _has_header(file, columns)):
            if found.setdefault(name, file) != file:
                raise Invalid(f"{found[name]} and {file} look like one table twice: remove one")
        elif suffix == ".txt" or not has_files:
            others.append(file)
    for pattern in patterns if place.is_dir() else ():
        if not any(fits(str(file.relative_to(place)), [pattern]) for file in found.values()):
            raise Invalid(f"{place} has no table that fits {pattern!r}")
    if not found:
        raise Invalid(f"{place} has no .csv or .tsv file")
    if others:
        note(f"Files that are not tables, and were left out: {len(others):,}, such as {others[0]}")
    return sorted(found.values())


def _find_header(file: Path, text: IO[str], columns: Sequence[str]) -> tuple[int, dict[str, Any], list[str]]:
    csv.field_size_limit(sys.maxsize)
    lacking = list(columns)
    for number, line in enumerate(islice(text, HEADER_LINES), 1):
        # Spaces after a separator are layout only in a file whose header has them too.
        dialects: list[dict[str, Any]] = [{"delimiter": d, "skipinitialspace": f"{d} " in line} for d in ",;\t|"]
        splits = [(dialect, next(csv.reader([line], **dialect))) for dialect in dialects]
        for dialect, cells in sorted(splits, key=lambda split: -len(split[1])):
            counts = [[plain(cell) for cell in cells].count(plain(column)) for column in columns]
            lacking = min(lacking, [name for name, n in zip(columns, counts, strict=True) if not n], key=len)
            if all(counts) and max(counts, default=0) > 1:
                raise Invalid(f"{file}:{number}: two columns are named {columns[counts.index(max(counts))]}")
            if all(counts) and any(cells):
                return number, dialect, cells
    wanted = " and ".join(columns) or "any column"
    nearest = f". The nearest lacks {' and '.join(lacking)}" if 0 < len(lacking) < len(columns) else ""
    raise NoHeader(f"{file}: none of its first {HEADER_LINES} lines is a header with {wanted}{nearest}")


def _looks_merged(cells: list[str], delimiter: str) -> bool:
    """Whether a stray quote has joined lines that are whole rows by themselves."""
    lines = delimiter.join(cells).split("\n")
    return len(lines) > 1 and all(line.count(delimiter) >= max(len(cells) - 1, 1) for line in lines)


def rows(file: Path, columns: Sequence[str], note: Note = lambda _: None) -> Iterator[Row]:
    """The rows that are not empty, each with the cells of ``columns``."""
    with _opened(file) as text:
        above, dialect, header = _find_header(file, text, columns)
        if above > 1:
            note(f"{file}: the header is on line {above}, and the lines above it were left out")
        names = [plain(name) for name in header]
        named = max((index + 1 for index, name in enumerate(header) if name.strip()), default=0)
        indexes = [names.index(plain(column)) for column in columns]
        reader, line = csv.reader(text, strict=True, **dialect), above
        try:
            for cells in reader:
                place, line = f"{file}:{line + 1}", above + reader.line_num
                # Files that were joined with cat repeat the header.
                if not "".join(cells).strip() or [cells[0].lstrip("\ufeff"), *cells[1:]] == header:
                    continue
                if len(cells) < named or "".join(cells[len(header) :]).strip():
                    raise Invalid(f"{place}: the row has {len(cells)} cells, and the header has {len(header)}")
                if _looks_merged(cells, dialect["delimiter"]):
                    raise Invalid(f"{place}: a quote joins this row to the next: close it, or double it")
                yield Row(place, header, cells[: len(header)], [cells[index].strip() for index in indexes])
        except csv.Error as error:
            raise Invalid(f"{file}: after line {line}: {error}") from None
