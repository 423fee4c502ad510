"""The time of `rwmeta volumes list` on a laptop, beside that of the last commit whose laptop started a web server."""

import os
import subprocess
import tempfile
from pathlib import Path

from benchmarks.workflows import Took, medians, timed
from tooling.environments import METADATA, packages

BEFORE, ROUNDS = "cdcda4d", 15


def run() -> bool:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        archive = subprocess.check_output(["git", "-C", METADATA.parent, "archive", BEFORE, "metadata/src"])
        subprocess.run(["tar", "-xC", scratch], input=archive, check=True)
        (scratch / "file").write_text("1")
        sources = {"before": scratch / "metadata/src", "now": METADATA / "src"}

        def rwmeta(which: str, *arguments: str) -> Took:
            env = {"PATH": os.defpath, "PYTHONPATH": str(sources[which]), "RWMETA_HOME": str(scratch / which)}
            env["PYTHONPYCACHEPREFIX"] = str(scratch / "bytecode")
            seconds, output = timed(
                [packages("dev") / "bin/python", "-m", "rwmeta", "volumes", *arguments], scratch, env
            )
            if "data" not in output:
                raise RuntimeError(f"the volume is not listed: {output}")
            return seconds

        for which in sources:
            rwmeta(which, "create", "--name=data", "--path=file")
        rounds = [[rwmeta(which, "list") for which in sources] for _ in range(ROUNDS)]
    before, now = medians(rounds)
    print(
        f"volumes list, the median of {ROUNDS}: {now}, and {before} at commit {BEFORE}. "
        f"{now.over(before)}, and the target is at most 0.5"
    )
    return now.wall <= before.wall / 2
