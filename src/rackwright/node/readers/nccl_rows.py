"""The rows of nccl-tests' table. It prints each in several writes, and NCCL's own log lines can land between them."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from rackwright.node.readers.reading import number, without_timestamps

ROW = re.compile(r"\d+ +\d+ +[a-z]\w+(?: |$)")
PLACES = ("out_of_place", "in_place")
_COLUMNS = ("time_us", "algbw_gbytes_s", "busbw_gbytes_s")
_RANK_PREFIX = re.compile(r"^\s*(\[\d+,\d+\]<std(out|err)>:|\d+: |\[\d+\] )")
_LOG = re.compile(r"(?::\d+:\d+)? \[\d+\] NCCL [A-Z]+ ")
_LOG_TIME = re.compile(r"\[[\d :.T-]+\] ")
_FIGURES = re.compile(r"(?:[\d.e+-]+|N/A)(?: +(?:[\d.e+:-]+|N/A))*")
_ROW_TIME = re.compile(r" +\d{4}-\d\d-\d\d \d\d:\d\d:\d\d$")


class Layout(NamedTuple):
    """What a table's header says of its rows."""

    widths: tuple[int, ...] = (4, 8)
    """The columns that each place may have. Figures for each iteration add four."""
    counts_wrong: bool = False
    """Old releases give the largest rounding error in that column, which is no count."""


def _layout(header: str) -> Layout:
    names = header.split()
    starts = [index for index, name in enumerate(names) if name in ("time", "cputime")]
    return Layout((starts[1] - starts[0],) if len(starts) == 2 else Layout().widths, "#wrong" in names)


@lru_cache(maxsize=1)  # ``lines`` tries each row just before its caller takes it.
def parse(line: str, layout: Layout) -> dict[str, Any] | None:
    """Return a whole row, or None. Between its type and its figures stand none, one or two more columns."""
    words = _ROW_TIME.sub("", line).split()
    figures = words[4:] if words[3:4] and words[3][0].isalpha() else words[3:]
    width = len(figures) // 2
    if width not in layout.widths or width < 4 or (len(figures) % 2 and not re.fullmatch(r"-1|\d+", figures[0])):
        return None
    row: dict[str, Any] = {"size_bytes": int(words[0][:20])}
    for place, own in zip(PLACES, (figures[-2 * width : -width], figures[-width:]), strict=True):
        values, wrong = list(map(number, own[:3])), number(own[3])
        if None in values or (wrong is None and own[3] != "N/A"):
            return None
        is_count = wrong is not None and (layout.counts_wrong or own[3].isdecimal())
        row[place] = {**dict(zip(_COLUMNS, values, strict=True)), "wrong": int(wrong or 0) if is_count else None}
    return row


def _before_log(head: str, hosts: Iterable[str]) -> str:
    """Take the host's name, with which a log line starts, off the piece of a row that it is stuck to."""
    head = _LOG_TIME.sub("", head)
    if known := [host for host in hosts if head.endswith(host)]:
        return head.removesuffix(max(known, key=len)).strip()
    return re.sub(r"(^|\s|N/A|\d)(?!e[+-]\d|N/A)[A-Za-z][\w.-]*$", r"\1", head).strip()


def lines(text: str) -> Iterator[tuple[int, str, Layout]]:
    """Yield the numbered lines, with each row in one piece, and the layout of the table that they are in."""
    layout, hosts, begun, begun_at = Layout(), set[str](), "", 0
    for at, raw in enumerate(without_timestamps(text).splitlines(), 1):
        line = _RANK_PREFIX.sub("", raw).strip().expandtabs()
        if log := _LOG.search(line):
            yield at, line[log.start() :], layout
            is_alone = " " not in (head := line[: log.start()])
            line = "" if is_alone and not begun else _before_log(head, hosts)
        elif re.match(r"# +size +count ", line):
            layout = _layout(line)
        elif rank := re.match(r"# +Rank .*? on +(\S+) +device", line):
            hosts.add(rank[1])
        if begun and _FIGURES.fullmatch(line):
            begun += f" {line}"
        elif ROW.match(line):
            yield from [(begun_at, begun, layout)] if begun else ()
            begun, begun_at = line, at
        elif line:
            if begun and line.startswith("#"):
                yield begun_at, begun, layout
                begun = ""
            yield at, line, layout
        if begun and parse(begun, layout):
            yield begun_at, begun, layout
            begun = ""
    yield from [(begun_at, begun, layout)] if begun else ()
