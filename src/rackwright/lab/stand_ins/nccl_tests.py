"""A stand-in for nccl-tests under Open MPI. Its figures are made up, and it moves no data.

It is installed in the lab's image as a program, so it imports only the standard library.
"""

import argparse
import ctypes
import os
import random
import sys
from collections.abc import Iterator, Mapping

_INSIDE = {"all_reduce": 475, "all_gather": 360, "alltoall": 340}
_ACROSS = {"all_reduce": 47, "all_gather": 46, "alltoall": 13}
"""In GB/s, for four GPUs and two HDR rails."""
_IN_NODE_US, _NETWORK_US = 1.9, 4.0
"""What a step of a ring takes beside its data, in NCCL's src/graph/tuning.cc."""


def log(
    collective: str, ranks: int, each: int, sizes: list[int], env: Mapping[str, str], share: float
) -> Iterator[str]:
    yield f"# Collective test starting: {collective}_perf"
    yield f"# nThread 1 nGpus 1 minBytes {sizes[0]} maxBytes {sizes[-1]} step: 4(factor) validation: 1"
    for rank in range(ranks):
        yield f"#  Rank {rank:2} Group  0 Pid  1 on node{rank // each} device  {rank % each} [0000:1b:00] stand-in"
    network = "Socket" if env.get("NCCL_IB_DISABLE") == "1" else "IB"
    if env.get("NCCL_DEBUG") == "INFO":
        yield f"node0:1:1 [0] NCCL INFO Using network {network}"
        direct = "/GDRDMA" if network == "IB" and env.get("NCCL_NET_GDR_LEVEL") != "LOC" else ""
        if ranks > each:
            yield f"node0:1:1 [0] NCCL INFO Channel 00/0 : 0[0] -> {each}[0] [send] via NET/{network}/0{direct}"
    peak = share * (_ACROSS if ranks > each else _INSIDE)[collective]
    is_ring = ranks > each and collective != "alltoall"
    lap_us = (ranks // each) * ((each - 1) * _IN_NODE_US + _NETWORK_US) if is_ring else 0
    rates = [size / ((size + 2**23) / peak + 1e3 * lap_us) for size in sizes]
    for size, bus in zip(sizes, rates, strict=True):
        algorithm = bus * ranks / (ranks - 1) / (2 if collective == "all_reduce" else 1)
        place = f"{size / algorithm / 1e3:9.1f} {algorithm:7.2f} {bus:7.2f}      0"
        # Until August 2025 it warmed up with two sizes only. NCCL connects for another one in the middle of its row.
        connects = env.get("NCCL_DEBUG") == "INFO" and ranks == each and size == sizes[len(sizes) // 2]
        note = "node0:1:1 [0] NCCL INFO Connected all rings\n" if connects else ""
        yield f"{size:12} {size // 4:13}     float     sum      -1{note} {place} {place}"
    yield "# Out of bounds values : 0 OK"
    yield f"# Avg bus bandwidth    : {sum(rates) / len(rates):g}"


def _bytes(text: str) -> int:
    return int(text[:-1]) << {"M": 20, "G": 30}[text[-1]]


def _meet() -> None:
    """All ranks wait for each other, as in MPI_Init. mpirun can hang if some end before others have started."""
    pmix, nothing = ctypes.CDLL(f"{sys.prefix}/lib/libpmix.so.2"), (None, ctypes.c_size_t(0))
    if pmix.PMIx_Init(None, *nothing) or pmix.PMIx_Fence(*nothing, *nothing) or pmix.PMIx_Finalize(*nothing):
        sys.exit("Test NCCL failure: the ranks did not meet")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("collective", choices=_INSIDE)
    for option in "be":
        parser.add_argument(f"-{option}", type=_bytes, required=True)
    for option in "fgcn":
        parser.add_argument(f"-{option}", type=int, required=True)
    given = parser.parse_args()
    sweep = [size for power in range(40) if (size := given.b * given.f**power) <= given.e]
    world = [int(os.environ[f"OMPI_COMM_WORLD_{name}"]) for name in ("SIZE", "LOCAL_SIZE")]
    lines = log(given.collective, world[0], world[1], sweep, os.environ, random.gauss(1, 0.003))
    _meet()
    if os.environ["OMPI_COMM_WORLD_RANK"] == "0":
        sys.stdout.write("\n".join(lines) + "\n")
