"""Runs the lint and the tests for scripts/test."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from suites import IN_LAB, LAB_TESTS, MOLECULE, SUITES

from rackwright.base.paths import cache_root, content_root
from rackwright.lab import home

Step = tuple[str, str]
"""Its name, and its shell command."""
Stage = list[Step]
"""Steps that run side by side."""
Outcome = tuple[bool, str]
_BESIDE_SITE = ("bmc", "bundle", "foreman", "provision")
QUICK: Stage = [
    ("ruff and import-linter", "ruff check . && ruff format --check . && lint-imports --no-cache --no-logo"),
    ("mypy", "mypy"),
    # Each playbook that it is given costs a start of Ansible. These reach every role.
    ("ansible-lint", f"ansible-lint site.yml {' '.join(f'playbooks/{name}.yml' for name in _BESIDE_SITE)}"),
    ("unit tests", "pytest -q -n 3 tests/unit"),  # Three on two cores: a third of their time is waiting.
]


def gate() -> list[Stage]:
    """Return what CI runs. A lab that is up already is used, and left up."""
    was_up = home.running(home.HUB) is not None
    first = dict(QUICK) | {"ansible-lint": "ansible-lint", "simulator tests": "pytest -q tests/simulators"}
    up = "rackwright lab mend && rackwright lab up" if was_up else f"rackwright lab up --site {home.SMALL}"
    return [
        list(first.items()),
        [("lab up", up)],
        [("lab tests", LAB_TESTS)],
        [("Molecule", MOLECULE), ("metadata tests", "metadata/test")],  # Molecule's one node leaves a core free.
        *([] if was_up else [[("lab down", "rackwright lab down")]]),
    ]


def suite(name: str) -> list[Stage]:
    return [[(f"{name}: {command.removeprefix(IN_LAB).strip():.100}", command)] for command in SUITES[name].steps()]


def run_step(step: Step, live: bool) -> Outcome:
    """Run one step. Unless it is ``live``, its output is printed when it ends."""
    (name, command), started = step, time.monotonic()
    if live:
        print(f"\n### {name}", flush=True)
    streams: dict[str, Any] = {
        "stdin": subprocess.DEVNULL,
        "stdout": None if live else subprocess.PIPE,
        "stderr": subprocess.STDOUT,
    }
    done = subprocess.run(command, shell=True, cwd=content_root(), text=True, check=False, **streams)
    if not live:
        print(f"\n### {name}\n{done.stdout}", end="", flush=True)
    return not done.returncode, f"{time.monotonic() - started:6.0f} s  {name}{': FAILED' if done.returncode else ''}"


def run_stages(stages: Iterable[Stage]) -> list[Outcome]:
    """Run stages in turn until one fails. Its lab then stays up, to be looked at."""
    outcomes: list[Outcome] = []
    for stage in stages:
        with ThreadPoolExecutor(len(stage)) as pool:
            outcomes += pool.map(partial(run_step, live=len(stage) == 1), stage)
        if not all(passed for passed, _ in outcomes):
            break
    return outcomes


def chosen_runs(options: argparse.Namespace) -> list[list[Stage]]:
    if options.quick:
        return [[QUICK]]
    if options.full:
        return [gate(), *map(suite, SUITES)]
    if options.machines:
        return [suite(name) for name, each in SUITES.items() if each.site == home.MACHINES]
    return [suite(name) for name in options.suite] if options.suite else [gate()]


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="scripts/test", description="Lint, unit tests, and then the lab.")
    depth = parser.add_mutually_exclusive_group()
    depth.add_argument("--quick", action="store_true", help="no lab, and no root")
    depth.add_argument("--list", action="store_true", help="name the slow suites")
    depth.add_argument("--suite", action="append", choices=SUITES, metavar="NAME", help="run a slow suite on a new lab")
    depth.add_argument("--machines", action="store_true", help="run the suites on the lab of virtual machines")
    depth.add_argument("--full", action="store_true", help="run the default tests, and then every slow suite")
    options = parser.parse_args(arguments)
    if options.list:
        print(*(f"{name:20}{each.summary}" for name, each in SUITES.items()), sep="\n")
        return 0
    if not options.quick and os.geteuid():
        parser.error("the lab needs root: use sudo, or --quick")

    # A run under sudo must leave nothing in the checkout that its owner cannot remove.
    caches = {"RUFF_CACHE_DIR": "ruff", "MYPY_CACHE_DIR": "mypy", "HYPOTHESIS_STORAGE_DIRECTORY": "hypothesis"}
    os.environ.update({variable: str(cache_root() / name) for variable, name in caches.items()})
    outcomes = [outcome for stages in chosen_runs(options) for outcome in run_stages(stages)]
    print("", *(line for _, line in outcomes), sep="\n")
    return 0 if all(passed for passed, _ in outcomes) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
