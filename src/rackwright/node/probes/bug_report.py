"""Runs nvidia-bug-report.sh, whose output NVIDIA and the server's vendor ask for with every claim."""

import base64
import tempfile
from pathlib import Path
from typing import Any

from rackwright.node.probes import gpus

LIMIT_S, MOST_BYTES = 600, 24 * 2**20


def main() -> dict[str, Any]:
    """Without its safe mode it may hang on a GPU that has failed."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        file = Path(folder, "nvidia-bug-report.log.gz")
        options = ("--safe-mode", "--extra-system-data", "--output-file", str(file.with_suffix("")))
        done = gpus.run("nvidia-bug-report.sh", *options, limit_s=LIMIT_S)
        if done["status"] != 0 or not file.exists():
            return {"error": " ".join(done["text"].split())[-300:] or "nvidia-bug-report.sh wrote no file"}
        if file.stat().st_size > MOST_BYTES:
            return {
                "error": f"it has more than {MOST_BYTES >> 20} MiB. Run nvidia-bug-report.sh there, and send its file"
            }
        return {"gzip": base64.b64encode(file.read_bytes()).decode()}
