"""Rewrites pins/ from pyproject.toml. In the repository's root:

scripts/rackwright exec -- python metadata/tooling/pin.py [NAME ...]
"""

import json
import subprocess
import sys
from pathlib import Path

from rackwright.toolchain.pin import solve

PINS = Path(__file__).resolve().with_name("pins")
PROGRAMS = {"postgresql": ["postgresql 17.*"], "rclone": ["rclone"], "example": ["python 3.13.*", "git", "libstdcxx"]}
PROGRAMS["workflows"] = ["python 3.13.*", "libstdcxx"]
PROGRAMS["fuse"] = ["libfuse3"]
PROGRAMS["nginx"] = ["nginx"]
PROGRAMS["drives"] = ["python 3.12.*", "numpy <2", "pytorch * cpu_generic*", "timm", "pillow", "openjdk 21.*"]
RUNTIME = ["pyproject.toml", "--extra=server", "--extra=experiments", "--extra=cluster", "--extra=lazy"]
SELECTIONS = {"runtime": RUNTIME, "dev": [*RUNTIME, "--group=dev"], "dvc": ["--group=dvc"]}
SELECTIONS["snakemake"] = ["--group=snakemake"]
SELECTIONS["drives"] = ["pyproject.toml", "--extra=local", "--extra=spark", "--group=drives"]
SELECTIONS["petastorm"] = ["--group=petastorm"]
# For the images of the service, of submitted workflows and of the example.
SELECTIONS["server"] = ["pyproject.toml", "--extra=server"]
SELECTIONS["workflows"] = ["pyproject.toml", "--extra=experiments", "--extra=cluster"]
SELECTIONS["example"] = [*SELECTIONS["workflows"], "--group=example", "--group=notebook"]


def main(chosen: list[str]) -> None:
    solved = json.loads((PINS / "conda.json").read_text()) if chosen else {}
    solved |= {name: solve(*specs) for name, specs in PROGRAMS.items() if name in chosen or not chosen}
    (PINS / "conda.json").write_text(json.dumps(solved, indent=2) + "\n")
    options = ["--generate-hashes", "--no-header", "--no-annotate"]
    options += ["--python-platform=x86_64-manylinux_2_34", "--quiet", "--system-certs"]
    for name in (name for name in SELECTIONS if name in chosen or not chosen):
        on_3_12 = name in ("drives", "petastorm")  # The newest for which Triton's wheel has a Python backend.
        # PySpark has no wheel. Nor has one of DVC's dependencies, and one of Snakemake's.
        wheels = [] if on_3_12 or name in ("dvc", "snakemake") else ["--only-binary=:all:"]
        command = ["uv", "pip", "compile", *options, f"--python-version={'3.12' if on_3_12 else '3.13'}", *wheels]
        command += [*SELECTIONS[name], "-o", str(PINS / f"{name}.txt")]
        subprocess.run(command, cwd=PINS.parents[1], check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
