"""Parses the command line, and turns errors into exit statuses."""

import argparse
import errno
import os
import sys
from collections.abc import Sequence

from rackwright.base.errors import RackwrightError
from rackwright.cli import (
    acceptance,
    automation,
    bundle,
    controller,
    describe,
    discover,
    fabric,
    kubernetes,
    lab,
    monitoring,
    read,
    repair,
    scale,
    tune,
    users,
)
from rackwright.cli.output import print_json
from rackwright.site import InvalidSiteError


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="rackwright",
        description="Builds a GPU training cluster from one description, and proves its speed.",
        epilog="Exit status 0: all is well. 1: a fault was found. 2: bad input or usage.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    operating = (controller, bundle, kubernetes, users, automation, monitoring, repair)
    for module in (describe, discover, acceptance, fabric, scale, *operating, tune, read, lab):
        module.register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    options = build_parser().parse_args(arguments)
    as_json = getattr(options, "json", False)
    try:
        needs = options.needs_toolchain
        if needs(options) if callable(needs) else needs:
            from rackwright.toolchain.launch import require_toolchain

            require_toolchain(arguments)
        status: int = options.run(options)
        sys.stdout.flush()
        return status
    except InvalidSiteError as error:
        if as_json:
            print_json({"ok": False, "problems": [problem.as_json() for problem in error.problems]})
        else:
            count = len(error.problems)
            print(f"{error}\n{count} problem{'s' if count != 1 else ''}", file=sys.stderr)
        return 2
    except RackwrightError as error:
        if as_json:
            print_json({"ok": False, "error": str(error)})
        print(f"rackwright: {error}", file=sys.stderr)
        return error.exit_status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        print(f"rackwright: cannot write {error.filename or 'its output'}: {error.strerror}", file=sys.stderr)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or Python would try again as it exits.
        return 2
    except KeyboardInterrupt:
        return 130
