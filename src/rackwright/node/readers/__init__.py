"""Readers turn one tool's output into figures. They do no I/O, and import nothing else of Rackwright's.

To add one, write ``read(text) -> Reading`` and list it below.
"""

from collections.abc import Callable

from rackwright.node.readers import (
    dcgmi,
    dmidecode,
    fio,
    gpfs,
    ibnetdiscover,
    ibstat,
    iperf3,
    lspci,
    mlxconfig,
    mlxlink,
    nccl,
    nvidia_smi,
    nvlink,
    nvlink_errors,
    nvme,
    osu,
    perfquery,
    perftest,
    sel,
    topo,
    xid,
)
from rackwright.node.readers.reading import Reading, without_timestamps

Reader = Callable[[str], Reading]


def _of_any_log(read: Reader) -> Reader:
    return lambda text: read(without_timestamps(text))


_PLAIN: dict[str, Reader] = {
    "dcgmi": dcgmi.read,
    "dmidecode": dmidecode.read,
    "fio": fio.read,
    "gpfs": gpfs.read,
    "ibnetdiscover": ibnetdiscover.read,
    "ibstat": ibstat.read,
    "iperf3": iperf3.read,
    "lspci": lspci.read,
    "mlxconfig": mlxconfig.read,
    "mlxlink": mlxlink.read,
    "nccl": nccl.read,
    "nvidia-smi": nvidia_smi.read,
    "nvlink": nvlink.read,
    "nvlink-errors": nvlink_errors.read,
    "nvme": nvme.read,
    "osu": osu.read,
    "perfquery": perfquery.read,
    "perftest": perftest.read,
    "sel": sel.read,
    "topo": topo.read,
}
READERS: dict[str, Reader] = {tool: _of_any_log(read) for tool, read in _PLAIN.items()} | {"xid": xid.read}
