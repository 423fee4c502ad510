"""Rewrites pins/ from pyproject.toml. In the repository's root:

scripts/rackwright exec -- python metadata/tooling/pin.py
"""

import json
import subprocess
from pathlib import Path

from rackwright.toolchain.pin import solve

PINS = Path(__file__).resolve().with_name("pins")
PROGRAMS = {"postgresql": ["postgresql 17.*"], "rclone": ["rclone"], "example": ["python 3.13.*", "git", "libstdcxx"]}
PROGRAMS["workflows"] = ["python 3.13.*", "libstdcxx"]
PROGRAMS["fuse"] = ["libfuse3"]
RUNTIME = ["pyproject.toml", "--extra=server", "--extra=experiments", "--extra=cluster", "--extra=lazy"]
SELECTIONS = {"runtime": RUNTIME, "dev": [*RUNTIME, "--group=dev"], "dvc": ["--group=dvc"]}
SELECTIONS["snakemake"] = ["--group=snakemake"]
# For the images of the service, of submitted workflows and of the example.
SELECTIONS["server"] = ["pyproject.toml", "--extra=server"]
SELECTIONS["workflows"] = ["pyproject.toml", "--extra=experiments", "--extra=cluster"]
SELECTIONS["example"] = [*SELECTIONS["workflows"], "--group=example", "--group=notebook"]


def main() -> None:
    solved = {name: solve(*specs) for name, specs in PROGRAMS.items()}
    (PINS / "conda.json").write_text(json.dumps(solved, indent=2) + "\n")
    options = ["--generate-hashes", "--no-header", "--no-annotate", "--python-version=3.13"]
    options += ["--python-platform=x86_64-manylinux_2_34", "--quiet", "--system-certs"]
    for name, selection in SELECTIONS.items():
        # One of DVC's dependencies has no wheel, and one of Snakemake's.
        wheels = [] if name in ("dvc", "snakemake") else ["--only-binary=:all:"]
        command = ["uv", "pip", "compile", *options, *wheels, *selection, "-o", str(PINS / f"{name}.txt")]
        subprocess.run(command, cwd=PINS.parents[1], check=True)


if __name__ == "__main__":
    main()
