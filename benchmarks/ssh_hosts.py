"""`discover` and a `quick` validation on 100 SSH hosts, beside Ansible's gathering of facts on them in the same run.

    sudo scripts/rackwright exec -- python benchmarks/ssh_hosts.py [HOSTS]

Each host is a real sshd in namespaces of its own, on a bridge with no route out, with made-up output for eight GPUs.
They have no driver and no InfiniBand, so the validation has findings. They share the lab's root file system.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support.ssh_hosts import booted

from rackwright.lab import image

MOST = 2


def timed(*command: object, worst_status: int = 0) -> float:
    started = time.perf_counter()
    done = subprocess.run(list(map(str, command)), input="", capture_output=True, text=True, check=False)
    if not 0 <= done.returncode <= worst_status:
        sys.exit(f"{command[0]} {command[1]} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return time.perf_counter() - started


def main(hosts: str = "100") -> int:
    image.build()  # While there is a route out.
    os.unshare(os.CLONE_NEWNET | os.CLONE_NEWNS)
    with tempfile.TemporaryDirectory() as scratch, booted(Path(scratch), int(hosts)) as addresses:
        os.environ["ANSIBLE_SSH_CONTROL_PATH_DIR"] = scratch
        site, reports, settings = (Path(scratch, name) for name in ("site", "reports", "settings.yml"))
        settings.write_text(f"state_url: {scratch}/state\n")
        found = {
            "discover": timed("rackwright", "discover", site, "--hosts", ",".join(addresses), "--settings", settings),
            "quick": timed("rackwright", "validate", site, "--level=quick", "--report-dir", reports, worst_status=1),
        }
        peer = timed(
            "ansible",
            "all",
            "-i",
            f"{','.join(addresses)},",
            "-m",
            "setup",
            "-eansible_python_interpreter=/usr/bin/python3",
        )
        results = json.loads((reports / "report.json").read_text())["results"]
    if sum(r["check"] in ("hardware", "gpu-count") and r["status"] == "pass" for r in results) != 2 * int(hosts):
        sys.exit("the validation did not read every host and its GPUs")
    print(f"Ansible gathers the facts of {hosts} hosts in {peer:.1f} s.")
    for name, seconds in found.items():
        verdict = "met" if seconds <= MOST * peer else "MISSED"
        print(f"{name}: {seconds:.1f} s, {seconds / peer:.2f} times as long: {verdict}")
    return 0 if max(found.values()) <= MOST * peer else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
