"""What a CSV file and a workbook have in common."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

Record = tuple[int, list[str]]
"""A row's line, and its cells as they were typed."""


@dataclass(frozen=True)
class Grid:
    """The cells of a CSV file, or of one worksheet."""

    file: str
    """Its name in messages: the path, and in a workbook of several worksheets also the worksheet."""
    records: Callable[[], Iterator[Record]]
    """It raises InvalidSiteError at a row that cannot be split into cells."""
    separator: str | None = None
    hidden: bool = False
    title: str = ""
    """The name of the worksheet."""


class CellAt(NamedTuple):
    grid: Grid
    line: int
    column: int


class TableFile(Protocol):
    @property
    def grids(self) -> Sequence[Grid]: ...

    def without(self, cells: Collection[CellAt]) -> bytes:
        """The file's content with these cells emptied."""
