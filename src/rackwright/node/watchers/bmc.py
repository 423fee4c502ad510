"""The faults that a node's BMC has logged lately, such as a fan's or a power supply's. It needs no password."""

import json
from collections.abc import Iterator
from pathlib import Path

from rackwright.base.files import write_atomically
from rackwright.node.readers import sel
from rackwright.node.watchers.textfile import Sample

SHOWN_S = 3600


def samples(log: str, known: Path, now: float) -> Iterator[Sample]:
    """A BMC's clock is often wrong, so ``known`` keeps when each event was first read. The very first ones are old."""
    if not (reading := sel.read(log)).figures["whole"]:
        raise ValueError(reading.errors[0])
    before = json.loads(known.read_text()) if known.exists() else None
    faults = {f"{event['id']} | {event['text']}" for event in reading.figures["events"] if event["fault"]}
    since = {event: 0 if before is None else before.get(event, now) for event in faults}
    if since != before:
        write_atomically(known, json.dumps(since).encode())
    yield from (("bmc_event", {"event": event}, 1) for event, time in since.items() if now - time < SHOWN_S)
