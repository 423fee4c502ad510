"""What Storage Scale's commands say on one node. It is apart from the facts, since a sick daemon makes them hang."""

import os
import subprocess
from typing import Any

_BIN = "/usr/lpp/mmfs/bin"


def _run(*command: str, limit_s: int = 60) -> dict[str, Any]:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=limit_s, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return {"status": None, "text": str(error)}
    return {"status": done.returncode, "text": done.stdout + done.stderr}


def main(mount: str | None = None, device: str | None = None) -> dict[str, Any]:
    """Report this node's daemon or, with a mount, the file system's use, which is the same from every node.

    Where a command fails on a remote mount, ``remote_totals`` has the free and total amounts that df shows.
    """
    if mount:
        device = device or _run("findmnt", "-n", "-o", "SOURCE", "--mountpoint", mount)["text"].strip()
        usage = {
            "mmdf": _run(f"{_BIN}/mmdf", device, "-Y", limit_s=300),
            "mmlsfileset": _run(f"{_BIN}/mmlsfileset", device, "-L", "-Y", limit_s=120),
        }
        has_failed = any(answer["status"] for answer in usage.values())
        if has_failed and _run(f"{_BIN}/mmremotefs", "show", device, limit_s=20)["status"] == 0:
            df = os.statvfs(mount)
            usage["remote_totals"] = {"space": [df.f_bfree, df.f_blocks], "inodes": [df.f_ffree, df.f_files]}
        return usage
    return {
        "mmgetstate": _run(f"{_BIN}/mmgetstate", "-Y"),
        "mmfsadm": _run(f"{_BIN}/mmfsadm", "test", "verbs", "status"),
        "mmhealth": _run(f"{_BIN}/mmhealth", "node", "show", "-Y"),
    }
