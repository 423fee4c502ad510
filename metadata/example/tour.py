"""Runs the example from start to end, and prints each command before its output."""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from rwmeta import Client


def rwmeta(line: str, expect: int = 0) -> None:
    print(f"\n$ rwmeta {line}", flush=True)
    if (status := subprocess.call(["rwmeta", *shlex.split(line)])) != expect:
        sys.exit(f"rwmeta ended with status {status}")


def enter_folder(given: Path | None, project: Path, on_cluster: bool = False) -> Path:
    """Make and enter a folder that has the code in a Git repository, and rwmeta's home."""
    if given and given.exists():
        print(f"{given} exists already: name a new folder", file=sys.stderr)
        sys.exit(2)
    folder = (given or Path(tempfile.mkdtemp(prefix="rwmeta-example-"))).absolute()
    shutil.copytree(project, folder / "project")
    git = ["git", "-C", str(folder / "project"), "-c", "user.name=example", "-c", "user.email=example@example.com"]
    for arguments in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--no-gpg-sign", "-m", "Add the code"]):
        subprocess.run([*git, *arguments], check=True)
    os.chdir(folder)
    os.environ["RWMETA_HOME"] = f"{folder}/home"
    for variable in () if on_cluster else ("RWMETA_URL", "RWMETA_CACHE", "RWMETA_TEAM_FOLDER", "RWMETA_RUNNER"):
        os.environ.pop(variable, None)
    return folder


def prepare(folder: Path) -> None:
    """The airports are OurAirports' public-domain list."""
    from vega_datasets import local_data  # The example with drives imports this module, and lacks that one.

    for name in ("airports", "focus"):
        (folder / name).mkdir()
    shutil.copyfile(local_data.airports.filepath, folder / "airports/airports.csv")
    (folder / "focus/states.txt").write_text("CA OR WA NV\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="metadata/example/run", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="a new folder to work in; default: a temporary one")
    parser.add_argument("--cluster", action="store_true", help="keep the RWMETA_ and MLFLOW_ variables that are set")
    options = parser.parse_args()
    folder = enter_folder(options.folder, Path(__file__).with_name("project"), options.cluster)
    prepare(folder)
    if not options.cluster:
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{folder}/mlflow.db"

    rwmeta("volumes create --name airports --path airports")
    rwmeta("volumes create --name focus --path focus")
    rwmeta("workflows run project/workflow.yml")

    print("\nNow one input file changes: focus/states.txt names other states.")
    Path("focus/states.txt").write_text("NY NJ PA CT MA\n")
    rwmeta("volumes create --name focus --path focus")
    rwmeta("stale", expect=1)
    rwmeta("rebuild")
    rwmeta("stale")

    for stage, least in (("validated", 0.8), ("production", 0.85)):
        rwmeta(f"thresholds --name best --stage {stage} --at-least test_accuracy={least}")
        rwmeta(f"promote --name best --to {stage}")
    rwmeta("lineage --name best --svg lineage.svg")
    with Client() as client:
        rwmeta(f"reproduce {client.lineage('tree', depth=1).builds[0].id}")
        print('\n>>> client.frame(dataset="focus")')
        frame = client.frame(dataset="focus")
    print(frame.filter(regex=r"^(model|datasets\.focus|metrics\.)").to_string(index=False))
    print(f"\nThe picture is {folder}/lineage.svg. To query the rest: export RWMETA_HOME={folder}/home")


if __name__ == "__main__":
    main()
