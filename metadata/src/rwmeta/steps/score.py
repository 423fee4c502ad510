"""Sends a folder's files to a served model, and writes its answers as a table."""

import csv
import statistics
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from itertools import chain
from pathlib import Path

from rwmeta.client.scan import Found, scan
from rwmeta.client.upload import workers
from rwmeta.errors import Invalid, RwmetaError
from rwmeta.manifest import is_empty_folder
from rwmeta.steps.served import Answer, Rejected, Served
from rwmeta.steps.table import fits

TABLE = "scores.csv"
REQUEST_BYTES = 32 << 20
_OWN_COLUMNS = ["path", "model", "model_version"]
_FORMULA = ("=", "+", "-", "@", "\t", "\r")  # A spreadsheet would run a cell that starts so.
Scored = tuple[list[tuple[Found, Answer]], float]
"""A batch, and the seconds that it took."""


def _chosen(folder: Path, patterns: Sequence[str]) -> Iterator[Found]:
    for file in scan(folder, [Path("/")]):
        if fits(file.path, patterns) and not is_empty_folder(file.path, file.status.st_size):
            if file.status.st_size > REQUEST_BYTES:
                raise Invalid(f"{file.source} is larger than {REQUEST_BYTES >> 20} MiB: leave it out with --match")
            yield file


def _batches(files: Iterable[Found], count: int) -> Iterator[list[Found]]:
    batch: list[Found] = []
    for file in files:
        if len(batch) == count or sum(one.status.st_size for one in (*batch, file)) > REQUEST_BYTES:
            yield batch
            batch = []
        batch.append(file)
    if batch:
        yield batch


def _ask(model: Served, batch: list[Found]) -> Scored:
    contents, started = [Path(file.source).read_bytes() for file in batch], time.monotonic()
    try:
        return list(zip(batch, model.ask(contents), strict=True)), time.monotonic() - started
    except Rejected as error:
        if len(batch) == 1:
            raise RwmetaError(f"{batch[0].source}: {error}") from None
    # One by one, to name the file.
    return [row for file in batch for row in _ask(model, [file])[0]], time.monotonic() - started


def _in_order(model: Served, batches: Iterable[list[Found]], in_flight: int) -> Iterator[Scored]:
    """A batch is read only when an earlier one has been answered, so a slow model slows the reading."""
    sent: deque[Future[Scored]] = deque()
    with workers(in_flight) as pool:
        for batch in batches:
            if len(sent) == in_flight:
                yield sent.popleft().result()
            sent.append(pool.submit(_ask, model, batch))
        yield from (future.result() for future in sent)


def _cell(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA) else value


def score(
    folder: Path, output: Path, model: Served, patterns: Sequence[str], batch: int, in_flight: int
) -> dict[str, float]:
    """Return the count, the rate and the latency. The table appears when it is whole."""
    files, started, seconds, count = _chosen(folder, patterns), time.monotonic(), [], 0
    output.mkdir(parents=True, exist_ok=True)
    if not (first := next(files, None)):  # As for a drive without images, which must not stop a foreach.
        (output / TABLE).unlink(missing_ok=True)
        (output / "no-scores.txt").write_text("There was no file to score.\n")
        return {"files": 0}
    columns: list[str] = []
    with (draft := output / f".{TABLE}").open("w", encoding="utf-8", newline="") as text:
        table = csv.writer(text)
        for rows, taken in _in_order(model, _batches(chain([first], files), min(batch, model.max_batch)), in_flight):
            seconds.append(taken)
            for file, answer in rows:
                if not count:
                    table.writerow(_OWN_COLUMNS + (columns := list(answer)))
                if list(answer) != columns:
                    raise RwmetaError(f"{file.source}: {model.model} gave more or fewer values than for {first.path}")
                path = f"./{file.path}" if file.path.startswith(_FORMULA) else file.path
                table.writerow([path, model.model, model.version, *map(_cell, answer.values())])
                count += 1
    draft.replace(output / TABLE)
    rate = count / (time.monotonic() - started)
    return {"files": count, "files_per_second": rate, "median_request_seconds": statistics.median(seconds)}
