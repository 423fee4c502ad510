"""Feeds a folder of Parquet files to the ranks of a PyTorch job."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch

from rwmeta.errors import Invalid, needs_extra

with needs_extra("parquet", "the loader"):
    import pyarrow as pa

    from rwmeta.shards import Place, Shards


def _values(name: str, column: Any) -> Any:
    if pa.types.is_timestamp(column.type) and column.type.unit == "ns":  # Python's datetime cannot hold them.
        column = column.cast(pa.int64())
    is_whole = pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)
    if is_whole and column.null_count:
        raise Invalid(f"the column {name} has an empty cell, which no tensor of its type can hold")
    return torch.tensor(column.to_numpy()) if is_whole or pa.types.is_floating(column.type) else column.to_pylist()


def _rank_of_this_process() -> tuple[int, int]:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank(), torch.distributed.get_world_size()
    ranks = int(os.environ.get("WORLD_SIZE", "1"))
    if not 0 <= (rank := int(os.environ.get("RANK", "0" if ranks == 1 else "-1"))) < ranks:
        raise Invalid(f"WORLD_SIZE is {ranks}, so RANK must be set, from 0 to {ranks - 1}")
    return rank, ranks


class Batches(torch.utils.data.IterableDataset):  # type: ignore[misc]
    """This rank's batches. Each is a dict by column: a tensor for numbers, and otherwise a list."""

    def __init__(
        self,
        source: str | Path,
        batch_size: int,
        *,
        columns: Sequence[str] | None = None,
        shuffle: bool = True,
        seed: int = 0,
        rank: int | None = None,
        ranks: int | None = None,
        buffer_bytes: int = 256 << 20,
    ) -> None:
        if not (rank is None and ranks is None) and (rank is None or ranks is None or not 0 <= rank < ranks):
            raise Invalid("give both rank and ranks, with rank from 0 to ranks - 1")
        if (
            not (isinstance(seed, int) and 0 <= seed < 2**32)
            or isinstance(columns, str)
            or columns == []
            or not 0 < buffer_bytes <= 1 << 30
        ):
            raise Invalid("seed must be from 0 to 2**32 - 1, columns a list of names, and buffer_bytes at most 1 GiB")
        self._shards = Shards(Path(source).absolute(), columns, batch_size, buffer_bytes)
        self._seed = seed if shuffle else None
        self._rank = None if rank is None or ranks is None else (rank, ranks)
        self._epoch = torch.zeros((), dtype=torch.int64).share_memory_()  # Persistent workers see it change.
        self.rows = self._shards.rows

    def set_epoch(self, epoch: int) -> None:
        self._epoch.fill_(epoch)

    def __getstate__(self) -> dict[str, Any]:
        """A worker that is not forked is in no process group."""
        return vars(self) | {"_rank": self._rank or _rank_of_this_process()}

    def __len__(self) -> int:
        return self._shards.steps((self._rank or _rank_of_this_process())[1])

    def __iter__(self) -> Iterator[dict[str, Any]]:
        worker = torch.utils.data.get_worker_info()
        place = Place(*self._rank or _rank_of_this_process(), *((worker.id, worker.num_workers) if worker else ()))
        for table in self._shards.batches(place, None if self._seed is None else [self._seed, int(self._epoch)]):
            yield {name: _values(name, table[name]) for name in table.column_names}
