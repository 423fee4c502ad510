"""How often the search for slow parts names exactly what was planted in a model, and in how many rounds.

    scripts/rackwright exec -- python benchmarks/culprits.py [TRIALS] [static | adaptive]

The fabrics are rail-optimised NDR trees of DGX H100. A seeded trial has 2% noise on every measurement, and faults of
15% to 60%. A fault behind a worse one counts as missed. TRIALS is for 128 nodes, and 1,024 get an eighth of them.

With static routing there are up to five faults, drawn equally from node, rail, leaf and uplink. With adaptive routing
there are one to eight slow nodes and rails, and up to four slow leaves, uplinks and spines to distract from them.
Plain bisection gets the same faults in the same model.
"""

import sys
import tempfile
from pathlib import Path

from support import bandwidth_model as model
from support.adaptive_scenarios import Scenarios, Score
from support.fault_scenarios import trial_site

from rackwright.plan.wiring import Wiring

# The nodes, the levels of their tree, and the most rounds.
SIZES = ((128, 2, 8), (1024, 3, 12))
LEAST_NAMED, MOST_FALSE = 0.99, 0.01
MOST_ADAPTIVE_ROUNDS = 8


def wiring_of(nodes: int, levels: int) -> Wiring:
    shape = f"speed: ndr, switch_ports: 64, levels: {levels}, rail_optimised: true, storage: separate"
    with tempfile.TemporaryDirectory() as scratch:
        return trial_site(Path(scratch, "site"), "dgx-h100", shape, nodes=nodes).wiring


def static(nodes: int, levels: int, most_rounds: int, count: int) -> bool:
    routes = model.modelled_routes(wiring_of(nodes, levels))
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


def _say(method: str, scores: tuple[Score, ...], note: str) -> None:
    sought, in_time = sum(s.sought for s in scores), sum(s.named_in_time for s in scores)
    named, rounds = sum(s.named for s in scores), [s.rounds for s in scores]
    print(
        f"  {method}: {in_time} of {sought} named within {MOST_ADAPTIVE_ROUNDS} rounds ({in_time / sought:.2%}), "
        f"{named} in the end ({named / sought:.2%}), {sum(rounds) / len(rounds):.1f} rounds on average and "
        f"{max(rounds)} at most, {sum(s.false for s in scores)} false findings{note}",
        flush=True,
    )


def adaptive(scenarios: Scenarios, balance: bool, seeds: range) -> bool:
    search, bisection = zip(*(scenarios.run(seed, balance, MOST_ADAPTIVE_ROUNDS) for seed in seeds), strict=True)
    named, false = sum(s.named_in_time for s in search), sum(s.false for s in search)
    met = named >= LEAST_NAMED * sum(s.sought for s in search) and false <= MOST_FALSE * (named + false)
    met = met and max(s.rounds for s in search) <= MOST_ADAPTIVE_ROUNDS
    kind = "avoids slow cables" if balance else "spreads packets evenly"
    print(f"{len(scenarios.routes.rails)} nodes, {len(seeds)} trials, adaptive routing that {kind}:")
    _say("search", search, f", {sum(s.sets for s in search)} true ones of uplinks: {'met' if met else 'MISSED'}")
    leaves = sum(s.under_slow_leaves for s in bisection)
    _say("bisection, to the node only", bisection, f", of which {leaves} are nodes under a slow leaf")
    return met


if __name__ == "__main__":
    given = int(sys.argv[1]) if sys.argv[1:] else 1000
    routings, outcomes = sys.argv[2:] or ["static", "adaptive"], []
    if not set(routings) <= {"static", "adaptive"}:
        sys.exit(__doc__)
    if "static" in routings:
        outcomes += [static(*size, count=given * 128 // size[0]) for size in SIZES]
    if "adaptive" in routings:
        large, each = Scenarios(wiring_of(1024, 3)), max(given // 8, 1)
        outcomes += [adaptive(large, True, range(each)), adaptive(large, False, range(each, 2 * each))]
    sys.exit(not all(outcomes))
