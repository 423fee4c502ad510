"""Turns logs into Parquet on Spark. A file's bytes follow from its log alone, whichever executor writes it."""

import filecmp
import math
import os
import re
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from rwmeta import spark
from rwmeta.client import blobs
from rwmeta.errors import Invalid, RwmetaError
from rwmeta.steps.cells import named_file, number, text
from rwmeta.steps.split import EXCLUDED
from rwmeta.steps.table import Note, plain, rows, tables, uncompressed

PART_BYTES, PART_ROWS = 128 << 20, 100_000  # Of one Parquet file, which an executor holds in memory.
GROUP_BYTES, GROUP_ROWS = 16 << 20, 10_000  # Of a row group, the least that a reader can fetch.
FILE_BYTES = 256 << 20  # Of a file that a cell names.
_DRAFTS = ".extracting"
Kind = Literal["text", "number", "integer", "file"]


class Column(NamedTuple):
    name: str
    kind: Kind

    @property
    def fields(self) -> list[tuple[str, Any]]:
        if self.kind == "file":
            return [(f"{self.name}_path", pa.string()), (self.name, pa.binary())]
        return [(self.name, {"text": pa.string(), "number": pa.float64(), "integer": pa.int64()}[self.kind])]


class Part(NamedTuple):
    log: Path  # Within the input.
    number: int
    groups: list[list[list[object]]]  # Each has rows, in which a Path stands for a file's bytes.


def _float(cell: str) -> float:
    if (exact := number(cell)) is None or (exact.is_finite() and math.isinf(exact)):
        raise Invalid(f"{cell[:50]!r} is not a number that a float can hold")
    return float(exact)


def _integer(cell: str) -> int:
    """Exactly, since a time in nanoseconds has more digits than a float keeps. 1.000 may be a thousand."""
    if not (found := re.fullmatch(r"([+-]?\d{1,40})([.,]0{0,2})?", cell)) or not -(2**63) <= int(found[1]) < 2**63:
        raise Invalid(f"{cell[:50]!r} is not a whole number of 64 bits")
    return int(found[1])


@dataclass(frozen=True)
class _Extraction:
    source: Path
    drafts: Path
    columns: Sequence[Column]

    @property
    def schema(self) -> Any:
        own = [("source_log", pa.string()), ("source_row", pa.int64())]
        return pa.schema([*(field for column in self.columns for field in column.fields), *own])

    def _values(self, log: Path, kind: Kind, cell: str) -> tuple[list[object], int]:
        """A cell's values, and about how many bytes they take."""
        if kind == "text":
            return [text(cell)], len(cell)
        if not cell:
            return [None] * (2 if kind == "file" else 1), 8
        if kind == "file":
            name = named_file(self.source, log, cell)
            if not (file := self.source / name).is_file():
                raise Invalid(f"there is no file {file}")
            if (size := file.stat().st_size) > FILE_BYTES:
                raise Invalid(f"{file} is larger than {FILE_BYTES >> 20} MiB")
            return [text(str(name)), file], size
        return [_integer(cell) if kind == "integer" else _float(cell)], 8

    def _rows(self, log: Path) -> Iterator[tuple[list[object], int]]:
        name = text(str(uncompressed(log)))
        for count, row in enumerate(rows(self.source / log, [column.name for column in self.columns])):
            values, size = [], 0
            for column, cell in zip(self.columns, row.wanted, strict=True):
                try:
                    more, taken = self._values(log, column.kind, cell)
                except (Invalid, OSError) as error:
                    raise Invalid(f"{row.place}: {column.name}: {error}") from None
                values += more
                size += taken
            yield [*values, name, count], size

    def _groups(self, log: Path) -> Iterator[tuple[list[list[object]], int]]:
        group, held = [], 0
        for row, size in self._rows(log):
            group.append(row)
            if (held := held + size) >= GROUP_BYTES or len(group) == GROUP_ROWS:
                yield group, held
                group, held = [], 0
        if group:
            yield group, held

    def parts(self, log: Path) -> Iterator[Part | str]:
        """Text says what is wrong with the log. An exception would make Spark try again, and then bury its message."""
        part, held = Part(log, 0, []), 0
        try:
            for group, size in self._groups(log):
                part.groups.append(group)
                if (held := held + size) >= PART_BYTES or sum(map(len, part.groups)) >= PART_ROWS:
                    yield part
                    part, held = Part(log, part.number + 1, []), 0
        except Invalid as error:
            yield str(error)
            return
        if part.groups or not part.number:
            yield part

    def write(self, part: Part) -> tuple[Path, int]:
        """Return the file's name, and its number of rows."""
        sink, schema = pa.BufferOutputStream(), self.schema
        with pq.ParquetWriter(sink, schema, compression="zstd", write_page_checksum=True) as writer:
            for group in part.groups:
                filled = ([cell.read_bytes() if isinstance(cell, Path) else cell for cell in row] for row in group)
                writer.write_table(pa.table(list(map(list, zip(*filled, strict=True))), schema=schema))
        name = Path(f"{uncompressed(part.log)}.{part.number:05}.parquet")
        blobs.write([sink.getvalue()], self.drafts / "whole" / name, self.drafts / "open", 0o666, None)
        return name, sum(map(len, part.groups))


def _on_spark(job: _Extraction, logs: list[Path], env: dict[str, str]) -> dict[Path, int]:
    """Executors check and cut the logs, and then share out the parts, so that one long log keeps all of them busy."""
    from pyspark import SparkContext, StorageLevel

    os.environ.update(env)
    with SparkContext(appName="rwmeta steps extract") as context:
        parts = context.parallelize(logs, min(len(logs), 10_000)).flatMap(job.parts).persist(StorageLevel.DISK_ONLY)
        names = parts.map(lambda part: part if isinstance(part, str) else (part.log, part.number)).collect()
        if faults := [name for name in names if isinstance(name, str)]:
            raise Invalid("\n".join([f"{len(faults):,} of {len(logs):,} logs cannot be read:", *faults[:5]]))
        places = {name: place for place, name in enumerate(names)}
        dealt = parts.keyBy(lambda part: places[part.log, part.number]).partitionBy(min(len(names), 10_000), int)
        return dict(dealt.values().map(job.write).collect())


def _publish(drafts: Path, output: Path, names: set[Path]) -> None:
    """A job that was requeued may find its own files there. Any other would be read as a part of this dataset."""
    for file in output.rglob("*.parquet"):
        name = file.relative_to(output)
        if name.parts[0] != _DRAFTS and not (name in names and filecmp.cmp(file, drafts / name, shallow=False)):
            raise Invalid(f"{file} is from another extraction: name an empty folder")
    for name in names:
        (output / name).parent.mkdir(parents=True, exist_ok=True)
        (drafts / name).replace(output / name)


def _was_set_aside(source: Path) -> bool:
    files = (path for path in chain([source], source.rglob("*")) if path.is_file())
    return bool(first := next(files, None)) and all(file and file.suffix == EXCLUDED for file in chain([first], files))


def extract(
    source: Path, output: Path, columns: Sequence[Column], patterns: Sequence[str], note: Note
) -> dict[str, int] | None:
    """Return the counts, or None in a completion that has only lent its cores."""
    top = source.absolute() if source.is_dir() else source.absolute().parent
    job = _Extraction(top, output.absolute() / _DRAFTS, columns)
    if not columns or not all(plain(column.name) for column in columns):
        raise Invalid("name each column to keep, with --text, --number, --integer or --file")
    counts = Counter(map(plain, job.schema.names))
    if twice := [name for name in job.schema.names if counts[plain(name)] > 1]:
        raise Invalid(f"two columns would be named {twice[0]}")
    if source.is_dir() and output.resolve().is_relative_to(source.resolve()):
        raise Invalid(f"{output} lies in {source}: name a folder beside it")
    if _was_set_aside(source):  # A piece of a foreach over a split, which must write a file.
        output.mkdir(parents=True, exist_ok=True)
        (output / "_set-aside.txt").write_text("These rows were set aside by the split.\n")
        return {"logs": 0, "files": 0, "rows": 0}
    with spark.cluster() as env:
        if not env:
            return None
        has_files = any(column.kind == "file" for column in columns)
        names = [column.name for column in columns]
        logs = tables(source.absolute(), names, note, patterns, has_files)
        try:
            written = _on_spark(job, [log.relative_to(top) for log in logs], env)
            _publish(job.drafts / "whole", output, set(written))
        except Exception as error:
            if not type(error).__module__.startswith(("py4j", "pyspark")):
                raise
            raise RwmetaError(f"Spark failed: {str(error)[:2000]}") from None
        finally:
            shutil.rmtree(job.drafts, ignore_errors=True)
    return {"logs": len(logs), "files": len(written), "rows": sum(written.values())}
