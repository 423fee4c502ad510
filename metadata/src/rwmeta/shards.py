"""Deals the rows of Parquet files out to ranks and their workers: each row once, and as many batches for every rank.

The row groups are put in an order that follows from the seed and the epoch. Each rank takes one stretch of those rows,
and each of its workers a stretch of that. So no worker reads more than two row groups that it does not use whole.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rwmeta.errors import Damaged, Invalid
from rwmeta.steps.table import visible


class _Group(NamedTuple):
    file: Path
    number: int
    rows: int


def _files(source: Path) -> Iterator[Path]:
    if not source.exists():
        raise Invalid(f"{source} does not exist")
    for file in visible(source, {source.resolve()}) if source.is_dir() else [source]:
        folders = file.relative_to(source).parts
        if "_delta_log" in folders:
            raise Invalid(f"{source} holds a Delta table, whose files have deleted rows too: write it as plain Parquet")
        # Spark keeps its unfinished files in _temporary.
        if file == source or ("_temporary" not in folders and file.suffix.lower() in (".parquet", ".parq", ".pq")):
            yield file


def _cut(start: int, stop: int, parts: int) -> list[int]:
    """The bounds of stretches whose lengths differ by at most one."""
    return [start + (stop - start) * part // parts for part in range(parts + 1)]


@dataclass(frozen=True)
class Place:
    rank: int = 0
    ranks: int = 1
    worker: int = 0
    workers: int = 1


class Shards:
    def __init__(self, source: Path, columns: Sequence[str] | None, batch_size: int, buffer_bytes: int) -> None:
        if not isinstance(batch_size, int) or batch_size < 1:
            raise Invalid("batch_size must be a whole number above 0")
        self._batch_size, self._buffer_bytes = batch_size, buffer_bytes
        self._groups: list[_Group] = []
        self._types: dict[str, Any] = {}
        for file in _files(source):
            try:
                footer = pq.read_metadata(file)
            except pa.ArrowInvalid as error:
                raise Damaged(f"{file} is no whole Parquet file: {error}") from None
            self._check(file, footer.schema.to_arrow_schema(), columns)
            self._groups += [_Group(file, n, footer.row_group(n).num_rows) for n in range(footer.num_row_groups)]
        self.rows = sum(group.rows for group in self._groups)
        if not self.rows:
            raise Invalid(f"{source} has no Parquet file with a row")

    def _check(self, file: Path, schema: Any, columns: Sequence[str] | None) -> None:
        if missing := [name for name in columns or self._types if name not in schema.names]:
            raise Invalid(f"{file} has no column {missing[0]}, only {', '.join(schema.names)}")
        types = {name: schema.field(name).type for name in columns or schema.names}
        self._types = self._types or types
        if odd := [name for name in types if types[name] != self._types.get(name)]:
            before = self._types.get(odd[0], "missing")
            raise Invalid(f"the column {odd[0]} is {types[odd[0]]} in {file}, and {before} in the files before it")

    def steps(self, ranks: int) -> int:
        """A rank with fewer batches than the others would leave them waiting for its gradients."""
        steps = -(-self.rows // (ranks * self._batch_size))
        if self.rows // ranks < steps:
            raise Invalid(
                f"{self.rows:,} rows in batches of {self._batch_size} leave one of {ranks} ranks a batch short"
            )
        return steps

    def _read(self, groups: Sequence[_Group], start: int, stop: int) -> Iterator[Any]:
        for group in groups:
            if start < group.rows and stop > 0:
                try:
                    with pq.ParquetFile(group.file, page_checksum_verification=True) as file:
                        table = file.read_row_group(group.number, list(self._types), use_threads=False)
                except (pa.ArrowInvalid, OSError) as error:
                    raise Damaged(f"{group.file} cannot be read: {error}") from None
                if table.num_rows != group.rows:
                    raise Damaged(f"{group.file} has changed since the job began")
                yield table.select(list(self._types))[max(start, 0) : stop]
            start, stop = start - group.rows, stop - group.rows

    def _mixed(self, tables: Iterator[Any], random: Any) -> Iterator[Any]:
        held: list[Any] = []
        size = 0
        while (table := next(tables, None)) is not None or held:
            if table is not None:
                held.append(table)
                size += table.nbytes
            if table is None or size >= self._buffer_bytes:
                whole = pa.concat_tables(held, promote_options="default")
                held, size = [], 0
                yield whole.take(random.permutation(whole.num_rows))

    def batches(self, place: Place, seed: Sequence[int] | None) -> Iterator[Any]:
        """A worker's batches, as tables. With no seed, the rows keep their order."""
        start, stop = _cut(0, self.rows, place.ranks)[place.rank : place.rank + 2]
        bounds = _cut(start, stop, self.steps(place.ranks))
        first, last = _cut(0, len(bounds) - 1, place.workers)[place.worker : place.worker + 2]
        if seed is None:
            tables = self._read(self._groups, bounds[first], bounds[last])
        else:  # NumPy keeps the numbers of RandomState the same in all of its releases.
            groups = [self._groups[index] for index in np.random.RandomState(seed).permutation(len(self._groups))]
            own = np.random.RandomState([*seed, place.rank + 1, place.worker + 1])
            tables = self._mixed(self._read(groups, bounds[first], bounds[last]), own)
        held: list[Any] = []
        for start, stop in pairwise(bounds[first : last + 1]):
            while sum(table.num_rows for table in held) < stop - start:
                held.append(next(tables))
            whole = pa.concat_tables(held, promote_options="default")
            yield whole[: stop - start]
            held = [whole[stop - start :]]
