"""How often the search for slow parts names exactly what was planted in a model, and in how many rounds.

    scripts/rackwright exec -- python benchmarks/culprits.py [TRIALS]

The fabrics are rail-optimised NDR trees of DGX H100. A seeded trial has 2% noise on every measurement, and up to five
faults of 15% to 60%, drawn equally from node, rail, leaf and uplink. A fault behind a worse one counts as missed.
"""

import sys
import tempfile
from pathlib import Path

from support import bandwidth_model as model
from support.fault_scenarios import trial_site

# The nodes, the levels of their tree, and the most rounds.
SIZES = ((128, 2, 8), (1024, 3, 12))
LEAST_NAMED, MOST_FALSE = 0.99, 0.01


def run(nodes: int, levels: int, most_rounds: int, count: int) -> bool:
    shape = f"speed: ndr, switch_ports: 64, levels: {levels}, rail_optimised: true, storage: separate"
    with tempfile.TemporaryDirectory() as scratch:
        routes = model.modelled_routes(trial_site(Path(scratch, "site"), "dgx-h100", shape, nodes=nodes).wiring)
    parts = model.used_parts(routes)
    trials = [model.trial(routes, parts, seed) for seed in range(count)]
    planted, findings = sum(len(trial.planted) for trial in trials), sum(trial.findings for trial in trials)
    named, rounds = sum(len(trial.named & trial.planted.keys()) for trial in trials), max(t.rounds for t in trials)
    met = named >= LEAST_NAMED * planted and findings - named <= MOST_FALSE * findings and rounds <= most_rounds
    print(
        f"{nodes} nodes, {count} trials: {named} of {planted} faults named ({named / planted:.2%}), "
        f"{findings - named} other findings, at most {rounds} rounds of {most_rounds}: {'met' if met else 'MISSED'}",
        flush=True,
    )
    return met


if __name__ == "__main__":
    given = int(sys.argv[1]) if sys.argv[1:] else 1000
    outcomes = [run(*size, count=given * 128 // size[0]) for size in SIZES]
    sys.exit(not all(outcomes))
