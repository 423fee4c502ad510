"""How many modules a no-op site.yml runs on a GPU node of the lab, by layer.

    sudo scripts/rackwright lab exec -- python benchmarks/converge.py

It counts each module that Ansible sends, so loop items and the two halves of a copy count singly.
"""

import re
import subprocess
import sys
import time
from collections import Counter

from rackwright.base.paths import content_root

NODE = "gpu01"
BUDGET = 60


def count_modules(output: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    play = ""
    for line in output.splitlines():
        if started := re.match(r"PLAY \[(.+)\]", line):
            play = started[1]
        elif line.startswith("Using module file "):
            counts[play] += 1
    return counts


def main() -> int:
    started = time.perf_counter()
    command = ["ansible-playbook", "-i", "inventory/lab", "site.yml", "--limit", NODE, "-vvv"]
    done = subprocess.run(
        command, cwd=content_root(), stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    if done.returncode or not re.search(rf"^{NODE} +: .* changed=0 ", done.stdout, re.MULTILINE):
        sys.exit(f"that was no no-op converge:\n{done.stdout[-1500:]}{done.stderr[-1500:]}")
    counts = count_modules(done.stdout)
    for play, count in counts.items():
        print(f"{count:3}  {play}")
    print(f"{counts.total():3}  modules on {NODE}, of {BUDGET} allowed, in {time.perf_counter() - started:.0f} s")
    return 0 if 0 < counts.total() <= BUDGET else 1


if __name__ == "__main__":
    sys.exit(main())
