"""Parses the command line. Exit 0: all is well. 1: a fault was found. 2: bad input or usage."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Sequence

from pydantic import ValidationError

from rwmeta.cli import (
    admin,
    compose,
    erase,
    jobs,
    lineage,
    login,
    mounts,
    rights,
    runs,
    serving,
    spark,
    steps,
    volumes,
    workflows,
)
from rwmeta.cli.common import Run, say
from rwmeta.errors import RwmetaError
from rwmeta.fields import explain

GROUPS = (
    *(login.top, volumes.group, jobs.top, workflows.group, workflows.top, runs.group, runs.top),
    *(lineage.top, serving.top, rights.group, steps.group, spark.top, admin.top, admin.group),
)


volumes.group.commands |= compose.group.commands | mounts.group.commands | erase.group.commands


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        prog="rwmeta",
        description="Immutable datasets, lineage and workflows.",
        epilog="A login, or RWMETA_URL and RWMETA_TOKEN, name a service. With neither, all is kept in RWMETA_HOME.",
    )
    top = root.add_subparsers(required=True, metavar="COMMAND")
    for group in GROUPS:
        words = top
        if group.word:
            words = top.add_parser(group.word, help=group.help).add_subparsers(required=True, metavar="COMMAND")
        for word, (function, options) in group.commands.items():
            command = words.add_parser(word, help=function.__doc__, description=function.__doc__)
            for flag, settings in options:
                command.add_argument(flag, **settings)
            command.add_argument("--json", action="store_true", help="print only JSON")
            command.set_defaults(function=function)
    return root


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:
        # The process is ours. Looking for garbage among the libraries takes a tenth of a short command.
        gc.set_threshold(50_000)  # More than the objects of one wide answer, too.
        atexit.register(gc.freeze)
    run = parser().parse_args(arguments, Run(owns_process=arguments is None))
    try:
        return run.function(run) or 0
    except RwmetaError as error:
        say(f"rwmeta: {error}")
        return error.exit_status
    except ValidationError as error:
        say(f"rwmeta: {'; '.join(map(explain, error.errors()[:5]))}")
        return 2
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        say(f"rwmeta: {error}")
        return 2 if isinstance(error, FileNotFoundError | FileExistsError | NotADirectoryError) else 1
    except KeyboardInterrupt:
        return 130
    finally:
        if "client" in vars(run):
            run.client.close()
