"""rackwright dashboards."""

import argparse
import json
from pathlib import Path

from rackwright.base.errors import UsageError
from rackwright.cli.output import Commands, add_command, report


def register(commands: Commands) -> None:
    add_command(commands, "dashboards", dashboards).add_argument("folder", metavar="DIR", type=Path)


def dashboards(options: argparse.Namespace) -> int:
    """write the dashboards for Grafana into a folder"""
    from rackwright.operations.monitoring.dashboards import DASHBOARDS, dashboard

    files = {options.folder / f"rackwright-{name.lower()}.json": dashboard(name) for name in DASHBOARDS}
    try:
        options.folder.mkdir(parents=True, exist_ok=True)
        for file, content in files.items():
            file.write_text(json.dumps(content, indent=1) + "\n")
    except OSError as error:
        raise UsageError(f"cannot write {error.filename}: {error.strerror}") from None
    report(options, {"ok": True, "files": list(map(str, files))}, "\n".join(map(str, files)))
    return 0
