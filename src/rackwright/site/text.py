"""Reads a file that a person saved."""

from pathlib import Path

import charset_normalizer

from rackwright.site.problems import refusal

MAX_BYTES = 4 * 2**20
# In order of preference: nearly all bytes are valid Windows-1252, but hardly any are valid UTF-8 by chance.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise refusal(path, f"cannot be read: {error.strerror}", "Check the path and its permissions.") from error
    if len(data) > limit:
        raise refusal(path, f"is larger than the limit of {limit // 2**20} MiB", "Check that this is the right file.")
    return data


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    data = read_bytes(path, limit)
    readings = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False)
    text = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if text is None or "\0" in str(text):
        raise refusal(path, "is not text in a known encoding", "Save it as UTF-8 text (from a spreadsheet: CSV UTF-8).")
    return str(text)
