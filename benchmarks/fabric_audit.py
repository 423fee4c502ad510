"""The audit of a dump of 8,192 adapters, against the ibnetdiscover that made the dump.

    sudo scripts/rackwright exec -- python benchmarks/fabric_audit.py

The fabric is on ibsim, routed by OpenSM, and has one pair of cables swapped. Both figures are medians of whole
processes, which take turns.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support.fault_scenarios import trial_site

from rackwright.base.paths import content_root
from rackwright.lab.ibsim import simulate
from rackwright.lab.netfile import Net, node_id

RUNS = 5
MOST_MEGABYTES = 500
SHAPE = "speed: ndr, switch_ports: 64, levels: 3, rail_optimised: true, storage: separate"


def measure(command: list[str], output: Path) -> tuple[float, float]:
    """Seconds, and peak resident MB."""
    with output.open("wb") as file:
        started = time.perf_counter()
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=file)
        _, _, usage = os.wait4(child.pid, 0)
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        site, dump, answer = (Path(scratch, name) for name in ("site", "dump", "answer"))
        wiring = trial_site(site, "dgx-h100", SHAPE, nodes=1024).wiring
        net, observer = Net.of(wiring, 1), node_id(wiring.cables[0].a)
        net.swap(wiring.cables[4000].b, wiring.cables[4008].b)
        launcher = ["/usr/bin/python3", str(content_root() / "scripts/rackwright")]
        dumps, audits = [], []
        with simulate(net.text()) as simulator:
            simulator.run(observer, "opensm", "--once", "--log_file=opensm.log")
            for _ in range(RUNS):
                dumps.append(measure(simulator.command(observer, "ibnetdiscover"), dump))
                audits.append(measure([*launcher, "fabric", "audit", str(site), f"--from={dump}", "--json"], answer))
        adapters, size = dump.read_text().count("\nCa\t"), dump.stat().st_size
        codes = [finding["code"] for finding in json.loads(answer.read_text())["findings"]]
    dumping, auditing = (statistics.median(seconds for seconds, _ in runs) for runs in (dumps, audits))
    megabytes = max(megabytes for _, megabytes in audits)
    met = auditing < dumping and megabytes < MOST_MEGABYTES and codes == ["fabric.swapped"]
    switches = len(wiring.switches_of("compute"))
    print(f"{adapters} adapters, {switches} switches, a dump of {size / 1e6:.1f} MB; found: {codes}")
    print(
        f"ibnetdiscover {dumping:.2f} s; audit {auditing:.2f} s and {megabytes:.0f} MB; "
        f"ratio {auditing / dumping:.2f}: {'met' if met else 'MISSED'}"
    )
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
