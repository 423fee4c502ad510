"""rackwright tune."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from statistics import fmean

from rackwright.acceptance import tuning
from rackwright.acceptance.checks.check import printable
from rackwright.base.cache import say
from rackwright.base.errors import UsageError
from rackwright.base.files import write_atomically
from rackwright.cli.output import Commands, add_command, report
from rackwright.plan import make_plan
from rackwright.site import load_site

_MPI = {"ucx": "openmpi", "mvapich": "mvapich"}
_THEN = {
    "kubernetes": ", and run `rackwright pulumi SITE up`",
    "slurm": ", and run site.yml",
    "validation": ". That sets it for the benchmarks alone: give it to your jobs too",
}


def register(commands: Commands) -> None:
    parser = add_command(commands, "tune", tune, site=True, needs_toolchain=True)
    parser.add_argument("--library", type=str.lower, choices=tuning.CANDIDATES, default="nccl", help="default: nccl")
    parser.add_argument("--nodes", help="such as gpu[01-04]. By default all that are free")
    parser.add_argument("--repeats", type=int, default=5, help="runs with and without a promising setting (5)")
    parser.add_argument("--output", type=Path, help="default: reports/SITE-LIBRARY.yml")


def _line(attempt: tuning.Try) -> str:
    old, new = fmean(attempt.without_gbytes_s), fmean(attempt.with_gbytes_s)
    words = " ".join(f"{name}={value}" for name, value in attempt.settings.items())
    return f"{'kept' if attempt.kept else 'dropped'} {words}: {new:.4g} GB/s, against {old:.4g}"


def proposal(outcome: tuning.Outcome, heading: str, scheduler: str = "kubernetes") -> str:
    notes = [heading, *map(_line, outcome.tries)]
    settings = [f"    {name}: {json.dumps(value)}" for name, value in outcome.winners.items()]
    advice = f"Merge this into cluster.yml{_THEN[scheduler]}." if settings else "Nothing beat the noise."
    lines = [f"# {note}" for note in (*notes, advice)] + (
        [f"{scheduler}:", "  environment:", *settings] if settings else []
    )
    return "\n".join(lines) + "\n"


def tune(options: argparse.Namespace) -> int:
    """search NCCL, UCX or MVAPICH settings on the cluster, and write the winners for review"""
    from rackwright.acceptance.collect.collector import Collector
    from rackwright.acceptance.collect.scope import Scope, parse_nodes
    from rackwright.acceptance.collect.tuning import benchmark

    plan, library = make_plan(load_site(options.site)), options.library
    if _MPI.get(library, plan.cluster.validation.mpi) != plan.cluster.validation.mpi:
        raise UsageError(f"--library {library} needs validation.mpi: {_MPI[library]}, with OSU benchmarks built for it")
    if not 3 <= options.repeats <= 100:
        raise UsageError("--repeats must be from 3 to 100")
    output = options.output or Path("reports", f"{plan.cluster.name}-{library}.yml")
    if options.output and output.exists():
        raise UsageError(f"{output} exists. Name a new file.")
    collector = Collector(plan.site, plan, Scope(parse_nodes(plan, options.nodes)))
    with benchmark(collector, library, lambda line: say(printable(line))) as (hosts, measure):
        outcome = tuning.search(tuning.CANDIDATES[library], measure, options.repeats, lambda done: say(_line(done)))
    what = f"A large all-reduce on {len(hosts)} nodes, from {hosts[0]} to {hosts[-1]}."
    scheduler = plan.hosts[hosts[0]].scheduler
    text = proposal(outcome, what, scheduler if scheduler and plan.mode(scheduler) == "managed" else "validation")
    report(options, {"ok": True, "nodes": hosts, "file": str(output), **asdict(outcome)}, f"{text}Written to {output}")
    output.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(output, text.encode())
    return 0
