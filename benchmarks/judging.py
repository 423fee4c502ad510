"""What it costs to judge the evidence of 1,000 healthy GPU nodes, beside an earlier commit in the same run.

    scripts/rackwright exec -- python benchmarks/judging.py [COMMIT]

Each commit judges made-up evidence for all its own checks, and writes its reports.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from rackwright.base.paths import content_root

NODES, BASELINE = 1000, "8d6c6a0"
MOST_TIME, MOST_MEMORY = 0.5, 1


def measure(checkout: Path, folder: Path) -> tuple[float, float, int]:
    """Return the CPU seconds, the peak resident MB and the number of results."""
    folder.mkdir()
    toolchain = ["/usr/bin/python3", str(checkout / "scripts/rackwright"), "exec", "--"]
    subprocess.run([*toolchain, "python", checkout / "tests/large_evidence.py", folder, str(NODES)], check=True)
    options = [f"--site={folder}/site", f"--evidence={folder}/evidence", f"--report-dir={folder}/report"]
    child = subprocess.Popen(
        [*toolchain, "pytest", "-q", "validation", *options], cwd=checkout, stdout=subprocess.DEVNULL
    )
    usage = os.wait4(child.pid, 0)[2]
    report = json.loads((folder / "report/report.json").read_text())
    if not report["ok"]:
        sys.exit(f"{checkout} does not pass the evidence: {report['findings'][:3]}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, len(report["results"])


def main(commit: str = BASELINE) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        earlier = Path(scratch, "checkout")
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", content_root(), earlier], check=True)
        subprocess.run(["git", "-C", earlier, "checkout", "--quiet", commit], check=True)
        shutil.copy(content_root() / "tests/large_evidence.py", earlier / "tests")
        found = {commit: measure(earlier, Path(scratch, "then")), "now": measure(content_root(), Path(scratch, "now"))}
    for name, (seconds, megabytes, results) in found.items():
        print(f"{name}: {results} results in {seconds:.1f} CPU seconds and {megabytes:.0f} MB")
    time, memory = (found["now"][index] / found[commit][index] for index in range(2))
    is_met = time <= MOST_TIME and memory <= MOST_MEMORY
    print(f"{time:.2f} of the time, and {memory:.2f} of the memory: {'met' if is_met else 'MISSED'}")
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
