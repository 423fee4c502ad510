"""Asks the repair service's database, on a management node."""

import json
import subprocess
from pathlib import Path
from typing import Any

_COMMAND = Path("/usr/local/sbin/rackwright-repair")


def main(action: str, **arguments: Any) -> Any:
    if not _COMMAND.exists():
        return {"error": "the repair service is not installed. Run site.yml", "is_absent": True}
    done = subprocess.run([_COMMAND, action], input=json.dumps(arguments), capture_output=True, text=True, check=False)
    return {"error": done.stderr.strip().rpartition("\n")[2][-300:]} if done.returncode else json.loads(done.stdout)
