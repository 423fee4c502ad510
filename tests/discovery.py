"""Discovers the running lab, as a stranger to it would."""

import json

import yaml
from lab_tools import lab

from rackwright.lab import home

ALL_BENCHMARKS = {"gpu-matmul", "nccl-pairs", "nccl-all", "osu-pairs", "osu-all", "scaling"}


def settings(folder):
    """The lab's links are shaped far below the 10 Gb/s that they report, and its image computes on CPUs."""
    own = yaml.safe_load((home.site().folder / "cluster.yml").read_text())
    targets = {key: value for key, value in own["targets"].items() if not key.startswith(("s3_", "inference_"))}
    targets["ethernet_efficiency"] = targets.get("ethernet_efficiency", 0.9) * 0.4 / 10
    validation = own["validation"] | {"environment": own.get("slurm", {}).get("environment", {})}
    given = {"targets": targets, "validation": validation, "mirror": {"images": own["mirror"]["images"]}}
    (file := folder / "settings.yml").write_text(yaml.safe_dump(given | {"state_url": str(folder / "state")}))
    return file


def discover(folder, *source):
    """Return the site's folder and the command's answer."""
    command = ("rackwright", "discover", folder / "found", *source, f"--settings={settings(folder)}", "--json")
    output = lab("exec", "--", *command).stdout
    return folder / "found", json.loads(output[output.index("{\n") :])


def launched(report):
    """Return the benchmarks that passed."""
    return {result["check"] for result in report["results"] if result["status"] == "pass"} & ALL_BENCHMARKS
