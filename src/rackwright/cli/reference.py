"""Prints docs/reference.md: python -m rackwright.cli.reference. A test holds the two together."""

import argparse
from collections.abc import Iterator

from rackwright.cli.main import build_parser
from rackwright.operations.monitoring.alerts import ALERTS, REPAIR_ALERTS

_HEAD = """\
# Reference

| for | run |
|---|---|
| each key of `cluster.yml` | `rackwright schema` |
| a role's variables | `ansible-doc -t role rackwright.cluster.ROLE`, or read `roles/ROLE/README.md` |
| a module's options | `ansible-doc rackwright.cluster.MODULE` |
| a command's options | `rackwright COMMAND --help` |

## Commands

| command | does |
|---|---|"""
_ALERTS = """
## Alerts

Those from `InfiniBandPortFlaps` on come with the layer [`repair`](repair.md#alerts).

| alert | after | severity | remedy |
|---|---|---|---|"""


def _commands(parser: argparse.ArgumentParser) -> Iterator[str]:
    operands = [action for action in parser._actions if not action.option_strings]
    if operands and isinstance(operands[0].choices, dict):
        for command in operands[0].choices.values():
            yield from _commands(command)
    else:
        words = [parser.prog.removeprefix("rackwright "), *(str(a.metavar or a.dest.upper()) for a in operands)]
        yield f"| `{' '.join(words)}` | {parser.description} |"


def page() -> str:
    alerts = (
        f"| `{a.name}` | {a.after} | {a.severity}{', cordons' if a.cordons else ''} "
        f"| [`{a.code}`](fault-codes.md#{a.code}) |"
        for a in (*ALERTS, *REPAIR_ALERTS)
    )
    return "\n".join([_HEAD, *_commands(build_parser()), _ALERTS, *alerts])


if __name__ == "__main__":
    print(page())
