"""Reads a client's ``iperf3 --json``."""

import math
from typing import Any

from rackwright.node.readers.reading import Reading, split_json


def read(text: str) -> Reading:
    """Several results in one text are taken to be processes that ran side by side, and are added up."""
    documents, around, errors = split_json(text, "iperf3")
    reading = Reading(errors=[line for line in around.splitlines() if line.startswith("iperf3: ")] + errors)
    runs = []
    for document in documents:
        try:
            if "error" in document:
                reading.errors.append(str(document["error"]))
            else:
                runs.append(_run(document))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            reading.errors.append(f"this is not a finished iperf3 test: {error!r}")
    if runs:
        totals = {key: sum(run[key] for run in runs) for key in ("rate_gbits_s", "bytes", "retransmits")}
        reading.figures = {**totals, "runs": runs}
    return reading


def _run(document: dict[str, Any]) -> dict[str, Any]:
    # What arrived counts. The sender's figure includes what still sat in its buffers.
    received = document["end"]["sum_received"]
    if not 0 < float(received["bits_per_second"]) < math.inf:
        raise ValueError("no data arrived")
    return {
        "rate_gbits_s": float(received["bits_per_second"]) / 1e9,
        "bytes": int(received["bytes"]),
        "seconds": float(received["seconds"]),
        "retransmits": int(document["end"]["sum_sent"].get("retransmits", 0)),
    }
