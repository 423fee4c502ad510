"""Scores made-up drives, selects the night scenes, splits them, extracts them on Spark, and trains on two ranks."""

import argparse
import os
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import hf_hub_download

from example.drives import made_up
from example.tour import enter_folder, rwmeta
from rwmeta import Client
from tooling.environments import base
from tooling.triton import triton

PRETRAINED = "timm/resnet18.a1_in1k"


@contextmanager
def serving(repository: Path) -> Iterator[None]:
    command, env = triton(base("drives"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    os.environ["TRITON_URL"] = f"http://127.0.0.1:{port}"
    command += [f"--http-port={port}", f"--model-repository={repository}"]
    with Path("triton.log").open("w") as log, subprocess.Popen(command, env=env, stdout=log, stderr=log) as server:
        try:
            yield
        finally:
            server.terminate()


def take_in(*numbers: int) -> None:
    for number in numbers:
        made_up.drive(Path(f"incoming/drive-{number}"), number)
        rwmeta(f"volumes add --name drives --path incoming/drive-{number} --to drive-{number}")
    rwmeta("workflows run project/ingest.yml")
    rwmeta(f"volumes get --name scores --to scores-{numbers[-1]}")
    choice = f"--table scores-{numbers[-1]} --where 'night > 0.5' --match '*/frames.csv'"
    rwmeta(f"volumes subset --name night --from drives {choice}")
    rwmeta("workflows run project/training.yml")


def main() -> None:
    parser = argparse.ArgumentParser(prog="metadata/example/drives/run", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="a new folder to work in; default: a temporary one")
    parser.add_argument("--weights", type=Path, help=f"model.safetensors of {PRETRAINED}; default: from Hugging Face")
    options = parser.parse_args()
    weights = Path(options.weights or hf_hub_download(PRETRAINED, "model.safetensors")).read_bytes()
    enter_folder(options.folder, Path(__file__).with_name("project"))
    Path("resnet18").mkdir()
    Path("resnet18/model.safetensors").write_bytes(weights)
    made_up.scenes(Path("scenes"))
    for name in ("resnet18", "scenes"):
        rwmeta(f"volumes create --name {name} --path {name}")
    rwmeta("workflows run project/scorer.yml")
    for stage in ("validated", "production"):
        rwmeta(f"thresholds --name light --stage {stage} --at-least accuracy=0.95")
        rwmeta(f"promote --name light --to {stage}")
    rwmeta("sync-triton --name light --to models")
    with serving(Path("models/repository").absolute()):
        take_in(1, 2, 3)
        print("\nNow one more drive arrives.")
        take_in(4)
    rwmeta("lineage --name detector --svg lineage.svg")
    with Client() as client:
        print(f"\nThe detector: {client.lineage('detector', depth=1).builds[0].metrics}")
    print(f"The picture is {Path.cwd()}/lineage.svg. To query the rest: export RWMETA_HOME={Path.cwd()}/home")


if __name__ == "__main__":
    main()
