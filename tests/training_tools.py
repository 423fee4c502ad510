"""Submits the training chart as a member of a team, and watches its job."""

import json
import re

from lab_tools import on, run, until
from sites import ROOT

EXAMPLE = ROOT / "examples/training"
NAMESPACE = "--namespace=user-2001-vision"
ACCOUNT = "system:serviceaccount:user-2001-vision:workflows"
WAIT = 240


def member(*arguments, check=True):
    return run("kubectl", NAMESPACE, f"--as={ACCOUNT}", *arguments, check=check).stdout


def helm(*arguments):
    run("helm", NAMESPACE, f"--kube-as-user={ACCOUNT}", *arguments)


def get(*what):
    return json.loads(member("get", *what, "--output=json"))


def pods(name, phase=None):
    found = get("pods", f"--selector=app.kubernetes.io/instance={name}")["items"]
    return [pod for pod in found if phase in (None, pod["status"]["phase"])]


def running_on(name, count):
    until(lambda: len(pods(name, "Running")) == count, WAIT)
    return {pod["spec"]["nodeName"] for pod in pods(name, "Running")}


def rank(job, index):
    """The newest pod of that rank."""
    found = [pod["metadata"] for pod in pods(job) if pod["spec"]["hostname"] == f"{job}-{index}"]
    return max(found, key=lambda pod: pod["creationTimestamp"])["name"]


def logs(job):
    """Those of rank 0, in all its lives."""
    selector = f"--selector=job-name={job},batch.kubernetes.io/job-completion-index=0"
    return member("logs", selector, "--tail=-1", "--ignore-errors", check=False)


def conditions(job):
    return {entry["type"] for entry in get("job", job)["status"].get("conditions", []) if entry["status"] == "True"}


def logged(job, pattern):
    def seen():
        assert "Failed" not in conditions(job), logs(job)
        return re.search(pattern, logs(job))

    until(seen, WAIT, every=1)
    return seen()


def finish(job):
    until(lambda: conditions(job) & {"Complete", "Failed"}, WAIT)
    assert "Complete" in conditions(job), logs(job)


def submit(job, *options, **values):
    files = (f"--values={EXAMPLE / file}" for file in ("values.yaml", "lab-values.yaml"))
    helm("install", job, "charts/training", *files, f"--set-json={json.dumps(values)}", *options)


def submit_idle(job, **values):
    """A job that holds its GPUs until a file named STOP appears."""
    wait = 'trap exit TERM; until [ -e "$CHECKPOINT_DIR/STOP" ]; do sleep 0.5; done'
    submit(job, launcher="openmpi", command=["bash", "-c", wait], **values)


def stop(job):
    on("gpu01", f"install -D /dev/null /shared/projects/vision/checkpoints/{job}/STOP")
