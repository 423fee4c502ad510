"""The example search of metadata/example/search, as the lab's tests run it under either scheduler."""

import json

from lab_tools import kubectl, until
from sites import ROOT

EXAMPLE = ROOT / "metadata/example/search"
ADMIN = ("--namespace=metadata", "exec", "deployment/metadata", "--", "rwmeta", "admin")
GIT = "git -c user.name=test -c user.email=test@example.com"
COMMIT = f"git init -q && git add . && {GIT} commit -qm Change"
WAIT = 900


def _replaced(text, old, new):
    assert old in text
    return text.replace(old, new)


def example(name, gpus, gate):
    """Its files, with a name of the test's own. Each trial stops after its first checkpoint until `gate` exists."""
    files = {file.name: file.read_text() for file in EXAMPLE.iterdir() if file.is_file()}
    files["workflow.yml"] = (
        _replaced(files["workflow.yml"], "name: line", f"name: {name}") + f"defaults: {{gpus: {gpus}}}\n"
    )
    wait = f"    while epoch == 1 and not Path({gate!r}).exists():\n        print('Held')\n        time.sleep(3)\n"
    files["fit.py"] = _replaced(files["fit.py"], "    errors = ", f"{wait}    errors = ")
    return files


class Search:
    """`rwmeta` takes a command's words and `check`, and returns its output. The user is vision-dev."""

    def __init__(self, rwmeta, name):
        self.rwmeta, self.name, self.run = rwmeta, name, None
        kubectl(*ADMIN, "grant", "--team=vision", "--name=vision-dev", "--right=thresholds", "--right=production")

    def json(self, line, check=True):
        return json.loads(self.rwmeta(f"{line} --json", check=check))

    def record(self):
        return self.json(f"runs show {self.run}", check=False)

    def attempts(self, state):
        record = self.record()
        assert record["state"] in ("waiting", "running", "succeeded"), record
        return [attempt for attempt in record["attempts"] if attempt["state"] == state]

    def side_by_side(self, count):
        """Wait until so many trials run, each with a checkpoint."""

        def held():
            lines = self.json(f"runs logs {self.run}")
            return {a["number"] for a in self.attempts("running")} & {
                e["attempt"] for e in lines if e["line"] == "Held"
            }

        until(lambda: len(held()) >= count, WAIT, 3)

    def winner(self):
        """Wait for the run's end, and return its best trial."""
        until(lambda: self.record()["state"] not in ("waiting", "running"), WAIT, 3)
        record = self.record()
        assert record["state"] == "succeeded", record
        builds = self.json(f"builds --workflow {self.name}")
        return next(build for build in builds if build["id"] == record["tasks"][0]["build"])

    def check_that_it_survived(self):
        """A preempted trial has gone on from its checkpoint, and a trial has failed."""
        attempts, lines = self.record()["attempts"], self.json(f"runs logs {self.run}")
        said = {(entry["attempt"], entry["line"]) for entry in lines}
        preempted = [attempt for attempt in attempts if attempt["state"] == "preempted"]
        assert preempted, attempts
        for first in preempted:
            last = [attempt for attempt in attempts if attempt["part"] == first["part"]][-1]
            assert (last["state"], (last["number"], "Starting at epoch 1") in said) == ("succeeded", True), lines
            assert last["build"] in [build["id"] for build in self.json(f"builds --node {first['nodes'][0]}")]
        failed = {attempt["number"] for attempt in attempts if attempt["state"] == "failed"}
        assert failed & {number for number, line in said if line.startswith("The loss has grown")}, attempts

    def promote(self, build):
        version = build["outputs"][0]["version"]
        for stage in ("validated", "production"):
            self.rwmeta(f"thresholds --name {self.name} --stage {stage} --at-most loss=0.01")
            promoted = self.json(f"promote --name {self.name} --version {version} --to {stage}")
        assert promoted["stage"] == "production"
        return version
