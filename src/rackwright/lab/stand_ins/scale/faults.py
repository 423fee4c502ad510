"""Faults of the shared file system and of ingest."""

from rackwright.adapters.scale.shell import BIN
from rackwright.lab.fault import Fault, script
from rackwright.lab.stand_ins.scale.node.machine import NO_RDMA

_MOUNT = f"{BIN}/mmmount essfs1"
_TIMER = "rackwright-ingest.timer"

FAULTS = {
    "shared-unmounted": Fault("storage", "gpu02", "storage.unmounted", script("umount /shared"), script(_MOUNT)),
    "scale-tcp": Fault("storage", "gpu04", "scale.tcp", script(f"touch {NO_RDMA}"), script(f"rm -f {NO_RDMA}")),
    "scale-down": Fault(
        "storage", "gpu01", "scale.down", script(f"{BIN}/mmshutdown"), script(f"{BIN}/mmstartup; {_MOUNT}")
    ),
    "ingest-stopped": Fault(
        "ingest", "mgmt03", "ingest.stopped", script(f"systemctl stop {_TIMER}"), script(f"systemctl start {_TIMER}")
    ),
}
