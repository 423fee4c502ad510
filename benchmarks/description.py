"""How check, plan and ansible-inventory scale with the size of a site.

    scripts/rackwright exec -- python benchmarks/description.py

Each figure is the median of several whole processes, on a site with a full delivery sheet.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support.large_site import make_routed_site, make_site

from rackwright.base.paths import content_root

RUNS = 5
SMALL, LARGE, HUGE = 102, 1024, 8160
SUBNETS, MOST_GROWTH = 32, 12
LAUNCHER = ["/usr/bin/python3", str(content_root() / "scripts/rackwright")]
# The command, and its ceilings in seconds and MB on the large site.
COMMANDS: dict[str, tuple[list[str], float, float | None]] = {
    "check": ([*LAUNCHER, "check"], 2, 300),
    "plan": ([*LAUNCHER, "plan"], 2, 300),
    "ansible-inventory --list": (["ansible-inventory", "--list", "-i"], 10, None),
}


def measure(command: list[str]) -> tuple[float, float]:
    """Seconds, and peak resident MB."""
    samples = []
    for _ in range(RUNS):
        started = time.perf_counter()
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"{' '.join(command)} failed")
        samples.append((time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6))
    return statistics.median(seconds for seconds, _ in samples), max(megabytes for _, megabytes in samples)


def main() -> int:
    met = True
    with tempfile.TemporaryDirectory() as scratch:
        sites = {nodes: make_site(Path(scratch, str(nodes)), nodes) for nodes in (SMALL, LARGE, HUGE // 10, HUGE)}
        routed = make_routed_site(Path(scratch, "routed"), LARGE, SUBNETS)
        for name, (command, most_seconds, most_megabytes) in COMMANDS.items():
            seconds, megabytes = measure([*command, str(routed)])
            ok = seconds < most_seconds and megabytes < (most_megabytes or float("inf"))
            met &= ok
            verdict = "met" if ok else "MISSED"
            print(f"{name}: {LARGE} nodes in {SUBNETS} subnets in {seconds:.2f} s and {megabytes:.0f} MB: {verdict}")
        for name, (command, most_seconds, most_megabytes) in COMMANDS.items():
            found = {nodes: measure([*command, str(site)]) for nodes, site in sites.items()}
            seconds, megabytes = found[LARGE]
            # Start-up hides the growth of small sites, so the second ratio is the harder one.
            growth = [found[nodes][0] / found[nodes // 10][0] for nodes in (LARGE, HUGE)]
            ok = seconds < most_seconds and megabytes < (most_megabytes or float("inf")) and max(growth) <= MOST_GROWTH
            met &= ok
            print(
                f"{name}: {LARGE} nodes in {seconds:.2f} s and {megabytes:.0f} MB; ten times the nodes cost "
                f"{growth[0]:.1f} times (to {LARGE}) and {growth[1]:.1f} times (to {HUGE}): {'met' if ok else 'MISSED'}"
            )
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
