"""Runs one benchmark here. Its servers are on loopback. Exit 1 if a target is missed."""

import argparse
import os
import sys
from collections.abc import Callable

from benchmarks import lazy, lineage, start, upload, workflows
from tooling.servers import NO_CALLS_OUT


def main() -> int:
    parser = argparse.ArgumentParser(prog="metadata/benchmarks/run", description=__doc__)
    which = parser.add_subparsers(required=True, dest="which")
    which.add_parser("upload", help=upload.__doc__).add_argument("--files", type=int, default=10_000)
    which.add_parser("lineage", help=lineage.__doc__).add_argument("--builds", type=int, default=1_000_000)
    which.add_parser("workflows", help=workflows.__doc__).add_argument("--tasks", type=int, default=1000)
    which.add_parser("large", help=lazy.large.__doc__).add_argument("--files", type=int, default=10**6)
    which.add_parser("lazy", help=lazy.read.__doc__).add_argument("--files", type=int, default=10_000)
    which.add_parser("rack", help=lazy.rack.__doc__).add_argument("--files", type=int, default=2000)
    which.add_parser("start", help=start.__doc__)
    options = parser.parse_args()
    os.environ |= NO_CALLS_OUT
    benchmarks: dict[str, Callable[[], bool]] = {
        "upload": lambda: upload.run(options.files),
        "lineage": lambda: lineage.run(options.builds),
        "workflows": lambda: workflows.run(options.tasks),
        "large": lambda: lazy.large(options.files),
        "lazy": lambda: lazy.read(options.files),
        "rack": lambda: lazy.rack(options.files),
        "start": start.run,
    }
    met = benchmarks[options.which]()
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[1]:.1f}. Targets {'met' if met else 'MISSED'}.")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
