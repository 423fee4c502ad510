"""A stand-in for ib_write_bw and ib_write_lat. The two ends meet over TCP, and the figures are made up.

Like Debian's build it has no CUDA, so its help names no option for GPU memory, and it refuses them.
It is installed on the nodes as a program, so it imports only the standard library.
"""

import argparse
import random
import socket
import sys
from pathlib import Path

SLOW = Path("/run/lab-slow-rails")
"""It names the adapters that carry 70%."""
_GBITS_S = 196
_RULE = "-" * 87


def _share(device: str) -> float:
    if not Path("/sys/class/infiniband", device).exists():
        sys.exit(f" IB device {device} not found")
    return 0.7 if SLOW.exists() and device in SLOW.read_text().split() else 1


def _meet(server: str | None, port: int, share: float) -> float:
    """The lesser of the two ends' shares."""
    try:
        other = socket.create_connection((server, port)) if server else socket.create_server(("", port)).accept()[0]
    except OSError:
        sys.exit(f"Couldn't connect to {server}:{port}")
    other.sendall(f"{share:.2f}".encode())
    return min(share, float(other.recv(4)))


def table(tool: str, share: float, noise: float) -> str:
    if tool == "ib_write_bw":
        header = "#iterations    BW peak[Gb/sec]    BW average[Gb/sec]   MsgRate[Mpps]"
        row = f"1048576    46000            0.00               {_GBITS_S * share * noise:.2f}             0.023"
    else:
        header = "#iterations    t_min[usec]    t_max[usec]  t_typical[usec]    t_avg[usec]    t_stdev[usec]   "
        header += "99% percentile[usec]   99.9% percentile[usec]"
        row = (
            f"2       10000          1.10           5.00        1.20      1.20      0.05      {1.5 * noise:.2f}    3.00"
        )
    return f" Mtu             : 4096[B]\n{_RULE}\n #bytes     {header}\n {row}\n{_RULE}\n"


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    for option in (
        "--ib-dev",
        "--ib-port",
        "--port",
        "--size",
        "--qp",
        "--duration",
        "--iters",
        "--gid-index",
        "--tclass",
    ):
        parser.add_argument(option)
    for option in ("--CPU-freq", "--report_gbits"):
        parser.add_argument(option, action="store_true")
    parser.add_argument("server", nargs="?")
    given = parser.parse_args()
    met = _meet(given.server, int(given.port), _share(given.ib_dev))
    print(table(Path(sys.argv[0]).name, met, random.gauss(1, 0.005)), end="")
