"""The metadata service on the cluster, and its example with Kubernetes Jobs for tasks."""

import json
import re
import time

import pytest
from lab_tools import kubectl, on, secrets, until

from rackwright.adapters.images import metadata
from rackwright.adapters.images.registry import Registry

VISION = ("--as=a-pipeline", "--as-group=team:vision", "--namespace=team-vision")
ADMIN = ("--namespace=metadata", "exec", "deployment/metadata", "--", "rwmeta", "admin")


def test_the_service_is_on_its_database_and_its_collector_runs():
    kubectl("-nmetadata", "create", "job", "now", "--from=cronjob/metadata-collect")
    try:
        kubectl("-nmetadata", "wait", "job/now", "--for=condition=Complete", "--timeout=120s")
        assert kubectl("-nmetadata", "logs", "job/now").stdout.startswith("Removed ")
    finally:
        kubectl("-nmetadata", "delete", "job", "now")
    assert "builds" in on("mgmt01", r"cd /; runuser -u postgres -- psql -At metadata -c '\dt'")


@pytest.fixture
def driver(tmp_path):
    """Runs a script in a pod of the team. Its token is a new team's in the service, which so has no builds yet."""
    image, keys = metadata.example(), secrets()
    path, team = f"vision/example:{image.tag}", f"example-{int(time.time())}"
    Registry("registry.lab.test:5001", keys["registry_push_password"], keys["ca_certificate"]).push(image, path)
    shared = f"/shared/projects/vision/{team}"
    variables = {
        "RWMETA_TOKEN": kubectl(*ADMIN, "add-token", "--team", team, "--name", "test").stdout.strip(),
        "RWMETA_IMAGE": f"registry.lab.test:5000/{path}",
        "RWMETA_TEAM_FOLDER": "/team",
        "RWMETA_HOME": f"/team/{team}/state",
        "MLFLOW_DISABLE_TELEMETRY": "true",
    }
    kubectl(*ADMIN, "grant", "--team", team, "--name", "test", "--right=thresholds", "--right=production")
    container = {
        "name": "driver",
        "image": variables["RWMETA_IMAGE"],
        "command": ["python", "-c", "import signal; signal.pause()"],
        "env": [{"name": name, "value": value} for name, value in variables.items()],
        "envFrom": [{"configMapRef": {"name": "site"}}, {"secretRef": {"name": "tokens"}}],
        "volumeMounts": [{"name": "team", "mountPath": "/team"}, {"name": "ca", "mountPath": "/etc/site"}],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    owner = {"runAsUser": 3001, "runAsGroup": 3001, "runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
    spec = {"containers": [container], "securityContext": owner, "serviceAccountName": "workflows"}
    spec["terminationGracePeriodSeconds"] = 1
    spec["volumes"] = [
        {"name": "team", "persistentVolumeClaim": {"claimName": "team"}},
        {"name": "ca", "configMap": {"name": "site-ca"}},
    ]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "driver"}, "spec": spec}
    (tmp_path / "pod.json").write_text(json.dumps(pod))
    kubectl(*VISION, "create", "-f", tmp_path / "pod.json")

    def run(*command, **options):
        return kubectl(*VISION, "exec", "driver", "--", *command, **options)

    run.folder, run.jobs_on_a_node = f"/team/{team}", f"{shared}/state/jobs"
    try:
        kubectl(*VISION, "wait", "pod/driver", "--for=condition=Ready", "--timeout=300s")
        yield run
    finally:
        kubectl(*VISION, "delete", "pod", "driver")
        on("mgmt01", f"rm -rf {shared}")


@pytest.mark.full
def test_the_example_runs_as_jobs_and_only_what_is_stale_is_rebuilt(driver):
    output = driver("python", "/example/tour.py", "--cluster", driver.folder).stdout
    said = dict(part.partition("\n")[::2] for part in reversed(output.split("\n$ rwmeta ")))
    affected = ["evaluate-neighbours", "evaluate-tree", "pick"]
    assert sorted(re.findall(r"^states/(\S+):", said["stale"], re.MULTILINE)) == affected
    assert sorted(re.findall(r"^states/(\S+): running", said["rebuild"], re.MULTILINE)) == affected
    assert "is identical to build" in output
    builds = json.loads(driver("rwmeta", "builds", "--json").stdout)
    assert all(re.fullmatch(r"gpu0[1-4]", node) for build in builds for node in build["nodes"])
    assert all(re.fullmatch(r"registry.lab.test:5000/.+@sha256:\w{64}", build["image"]) for build in builds)
    assert kubectl(*VISION, "get", "jobs", "--output=name").stdout.count("rwmeta-") == 0


WORKFLOW = """
name: kill
tasks:
  - name: both
    completions: 2
    gpus: 4
    code: []
    command: [python3, -c]
    args:
      - |
        import os, sys, time
        print(sys.argv[1], file=open(f"out/{os.environ['JOB_COMPLETION_INDEX']}-{time.time()}", "w"))
        time.sleep(15)
      - $(HOME)
    outputs: [{name: out, mount_path: out}]
"""


@pytest.mark.full
def test_a_killed_clients_job_is_taken_up_and_not_run_again(driver):
    def jobs():
        listing = "--output=jsonpath={.items[?(@.spec.completions==2)].metadata.uid}"
        return kubectl(*VISION, "get", "jobs", listing).stdout

    start = "import subprocess as s, sys; open('/tmp/w.yml', 'w').write(sys.argv[1]); log = open('/tmp/log', 'w'); "
    start += "print(s.Popen('rwmeta workflows run /tmp/w.yml'.split(), stdout=log, stderr=log).pid)"
    client = driver("python", "-c", start, WORKFLOW).stdout.strip()

    def submitted():
        log = driver("python", "-c", "print(open('/tmp/log').read())").stdout
        assert not re.search("rwmeta:|Traceback", log), log
        return jobs()

    until(submitted, 120)
    driver("python", "-c", f"import os; os.kill({client}, 9)")
    until(lambda: on("mgmt01", f"ls {driver.jobs_on_a_node}/*/work/out | wc -l") == "2", 300)
    again = time.time()
    driver("rwmeta", "workflows", "run", "/tmp/w.yml")
    driver("rwmeta", "volumes", "get", "--name", "out", "--to", "/tmp/out")
    read = (
        "import json, pathlib; print(json.dumps({f.name: f.read_text() for f in pathlib.Path('/tmp/out').iterdir()}))"
    )
    files = json.loads(driver("python", "-c", read).stdout)
    assert list(files.values()) == ["$(HOME)\n"] * 2
    assert all(float(name.partition("-")[2]) < again for name in files)
    (build,) = json.loads(driver("rwmeta", "builds", "--json").stdout)
    assert len(build["nodes"]) == 2
