"""metadata/test: mypy and pytest, side by side."""

import argparse
import os
import subprocess
import sys
import time

from rackwright.base.paths import cache_root
from tooling.environments import METADATA


def main() -> int:
    parser = argparse.ArgumentParser(prog="metadata/test", epilog="Other arguments go to pytest, and skip mypy.")
    parser.add_argument(
        "--full", action="store_true", help="also 50 kills, a 5 GB file, Triton, Spark and an install of the wheel"
    )
    options, rest = parser.parse_known_args()
    os.chdir(METADATA)
    os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = str(cache_root() / "hypothesis")
    started = time.monotonic()
    # Nearly half of the default tests' time is waiting. The slow ones need the machine to themselves.
    commands = [["pytest", "-q", *(["-m", ""] if options.full else ["--numprocesses=3"]), *rest]]
    if not rest:
        commands.append(["mypy", f"--cache-dir={cache_root() / 'rwmeta-mypy'}"])
    running = [subprocess.Popen([sys.executable, "-Pm", *command], stdin=subprocess.DEVNULL) for command in commands]
    failed = [command[0] for command, process in zip(commands, running, strict=True) if process.wait()]
    print(f"metadata/test: {' and '.join(failed) + ' FAILED' if failed else 'ok'} ({time.monotonic() - started:.0f} s)")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
