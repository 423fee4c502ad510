"""Whether the audit names every fault that is planted in a fabric on ibsim, and nothing else.

    sudo scripts/rackwright exec -- python benchmarks/fabric_trials.py [TRIALS]

Each trial has new GUIDs, switches with one factory description, and a dump by the real ibnetdiscover.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from support.fault_scenarios import SHAPES, Trial, named, trial_site

from rackwright.fabric.audit import Audit
from rackwright.lab.ibsim import simulate
from rackwright.lab.netfile import node_id
from rackwright.node.readers.ibnetdiscover import parse


def main(trials: int) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        wirings = {name: trial_site(Path(scratch), *shape).wiring for name, shape in SHAPES.items()}
    for name, wiring in wirings.items():
        print(f"{name}: {sum(map(len, wiring.hosts.values()))} adapters, {len(wiring.switches)} switches")
    planted: Counter[str] = Counter()
    wrong = 0
    for seed in range(trials):
        wiring = list(wirings.values())[seed % len(wirings)]
        trial = Trial(wiring, seed)
        with simulate(trial.net.text()) as simulator:
            audit = Audit(wiring, parse(simulator.run(node_id(trial.observer), "ibnetdiscover")))
        planted.update(fault.code for fault in trial.faults)
        if Counter(named(audit.cabling + audit.rates)) != Counter(trial.faults):
            wrong += 1
            print(f"seed {seed}: planted {trial.faults}, and found {audit.cabling + audit.rates}")
    print(", ".join(f"{count} {code}" for code, count in planted.most_common()))
    print(f"{trials - wrong} of {trials} trials named exactly their faults, which were {planted.total()}")
    return 1 if wrong or not trials else 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 200))
