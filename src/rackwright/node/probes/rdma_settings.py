"""The lines in NCCL's and UCX's files that keep every job on a node from using RDMA."""

from collections.abc import Iterator
from pathlib import Path


def _defeats_rdma(key: str, value: str, gids: set[int]) -> bool:
    if key == "NCCL_IB_DISABLE":
        return value not in ("", "0")
    if key == "NCCL_NET":
        return value.lower() == "socket"
    if key in ("NCCL_IB_GID_INDEX", "UCX_IB_GID_INDEX"):
        return value.isdecimal() and bool(gids - {int(value)})
    if key == "UCX_TLS" and value.startswith("^"):  # It lists the transports not to use.
        return "ib" in value[1:].split(",")
    return key == "UCX_TLS" and not any(name.startswith(("all", "ib", "rc", "dc", "ud")) for name in value.split(","))


def no_rdma(files: list[Path], gids: set[int]) -> Iterator[str]:
    """Find the lines with which NCCL or UCX use TCP, or the wrong GID. ``gids`` has each RoCE port's index."""
    for file in filter(Path.exists, files):
        for line in file.read_text(errors="replace").splitlines():
            key, _, value = (part.strip() for part in line.partition("="))
            if _defeats_rdma(key, value, gids):
                yield f"{key}={value} in {file}"
