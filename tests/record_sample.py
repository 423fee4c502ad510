"""Packs a lab's site and a run's evidence for `rackwright sample`: ``python tests/record_sample.py SITE RUN``."""

import sys
import zipfile
from pathlib import Path

from rackwright.cli.acceptance import SAMPLE


def record(site, run):
    files = {f"site/{name}": site / name for name in ("cluster.yml", "nodes.csv", "cables.csv")}
    files |= {str(path.relative_to(run)): path for path in sorted((run / "evidence").rglob("*"))}
    with zipfile.ZipFile(SAMPLE, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
        for name, path in files.items():
            if path.is_file() and name != "evidence/accepted.json":
                archive.writestr(name, path.read_bytes())


if __name__ == "__main__":
    record(*map(Path, sys.argv[1:]))
