"""Reads a PCI device's Vital Product Data, which has an adapter's part and serial numbers."""

from pathlib import Path

_READ_ONLY_TAG, _LARGE = 0x90, 0x80


def parse(data: bytes) -> dict[str, str]:
    """Return the read-only fields, by their keywords of two letters."""
    while len(data) > 3 and data[0] & _LARGE and data[0] != _READ_ONLY_TAG:
        data = data[3 + int.from_bytes(data[1:3], "little") :]
    if data[:1] != bytes([_READ_ONLY_TAG]):
        return {}
    data, fields = data[3 : 3 + int.from_bytes(data[1:3], "little")], {}
    while len(data) >= 3 and len(data) >= (end := 3 + data[2]):
        fields[data[:2].decode("ascii", "replace")] = data[3:end].decode("ascii", "replace").strip(" \0")
        data = data[end:]
    return fields


def read(path: Path) -> dict[str, str]:
    try:
        with path.open("rb", buffering=0) as file:
            return parse(file.read(1024))
    except OSError:
        return {}
