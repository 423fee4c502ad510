"""What a person can and cannot do in Kubernetes, with their own kubeconfig."""

import json
import shlex

import pytest
from lab_tools import kubectl, on
from user_tools import pod

from rackwright.lab import home

DRY = "--dry-run=server"


@pytest.mark.parametrize(
    "attempt",
    [
        "-n team-speech get secret s3",
        "-n team-vision get secret s3",
        "-n user-2002-speech get pods",
        "-n mlflow get secrets",
        "get persistentvolumes",
        "get clusterqueue team-speech",
        "create token workflows",
        f"delete pvc team {DRY}",
        f"delete resourcequota no-open-ports {DRY}",
        f"create service nodeport open --tcp=80 {DRY}",
        f"annotate namespace user-2001-vision --overwrite rackwright/uid=2002 {DRY}",
        f"delete clusterqueue team-vision {DRY}",
    ],
)
def test_a_person_is_refused(vision, attempt):
    assert "forbidden" in vision.kubectl(*attempt.split(), check=False).stdout


def test_no_token_outlasts_the_kubeconfig(vision):
    metadata = {"name": "lasting", "annotations": {"kubernetes.io/service-account.name": "workflows"}}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata}
    assert vision.create(secret, DRY).returncode == 0
    assert "never expire" in vision.create(secret | {"type": "kubernetes.io/service-account-token"}, DRY).stdout


def beside(first):
    """A pod that is in order but for a container that runs first."""
    manifest = pod()
    manifest["spec"]["initContainers"] = [first["spec"]["containers"][0] | {"name": "first"}]
    return manifest


def with_image(image):
    manifest = pod()
    manifest["spec"]["containers"][0]["image"] = image
    return manifest


def with_context(**fields):
    return pod(securityContext={"seccompProfile": {"type": "RuntimeDefault"}, **fields})


def test_a_pod_has_its_owners_ids_and_no_privilege(vision):
    for manifest in (pod(), pod(security={"runAsGroup": 2001}), with_image("registry.lab.test/vision/a:1")):
        assert vision.create(manifest, DRY).returncode == 0
    for manifest, cause in (
        (pod(security={"privileged": True, "allowPrivilegeEscalation": True}), "privileged"),
        (pod(volumes=[{"name": "all", "hostPath": {"path": "/shared"}}]), "hostPath"),
        (pod(priorityClassName="system-node-critical"), "no-system-priority"),
        (pod(security={"runAsUser": 0}), "runAsUser"),
        (pod(security={"runAsUser": 2002}), "run as vision-dev: set runAsUser to 2001"),
        (pod(security={"runAsUser": None}), "set runAsUser to 2001"),
        (beside(pod(security={"runAsUser": 2002})), "set runAsUser to 2001"),
        (pod(security={"runAsGroup": 3002}), "only the groups 3001,2001"),
        (pod(security={"runAsGroup": None}), "runAsGroup must be set"),
        (with_context(supplementalGroups=[3001, 3002]), "only the groups"),
        (with_context(fsGroup=0), "only the groups"),
        (with_image("registry.lab.test/speech/a:1"), "only the images under vision/"),
        (with_image("registry.lab.test:5000/speech/a:1"), "only the images under vision/"),
    ):
        refused = vision.create(manifest, DRY).stdout
        assert "forbidden" in refused.lower(), manifest
        assert cause in refused


def workload(kind, uid):
    labels, spec = {"app": "test"}, pod(security={"runAsUser": uid})["spec"]
    lasting = {"metadata": {"labels": labels}, "spec": spec | {"restartPolicy": "Always"}}
    api, spec = {
        "Job": ("batch/v1", {"template": {"spec": spec}}),
        "CronJob": ("batch/v1", {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": {"template": {"spec": spec}}}}),
    }.get(kind, ("apps/v1", {"replicas": 0, "selector": {"matchLabels": labels}, "template": lasting}))
    return {"apiVersion": api, "kind": kind, "metadata": {"name": "test"}, "spec": spec}


@pytest.mark.parametrize("kind", ["Job", "CronJob", "Deployment", "StatefulSet"])
def test_a_workload_of_a_colleague_is_refused_at_once(vision, kind):
    assert vision.create(workload(kind, 2001), DRY).returncode == 0
    assert "set runAsUser to 2001" in vision.create(workload(kind, 2002), DRY).stdout


def test_a_controller_and_a_workflow_are_bound_too(vision):
    (vision.folder / "other.json").write_text(json.dumps(workload("Job", 2002)))
    as_workflow = ("--as=system:serviceaccount:user-2001-vision:workflows", "-nuser-2001-vision")
    refused = kubectl(*as_workflow, "create", "-f", vision.folder / "other.json", DRY, check=False)
    assert "set runAsUser to 2001" in refused.stdout

    assert vision.create(workload("Deployment", 2001)).returncode == 0
    try:
        change = {"spec": workload("Deployment", 2002)["spec"] | {"replicas": 1}}
        vision.kubectl("patch", "deployment/test", "--patch", json.dumps(change))
        vision.kubectl("wait", "deployment/test", "--for=condition=ReplicaFailure", "--timeout=60s")
        assert "set runAsUser to 2001" in vision.kubectl("get", "deployment/test", "-ojson").stdout
    finally:
        vision.kubectl("delete", "deployment/test")


def test_a_pod_has_its_folders_and_reaches_nothing_that_is_fenced_off(vision):
    closed = {"bmc": ("10.77.3.21", 443), "switch": ("10.77.0.201", 22), "etcd": ("10.77.0.11", 2379)}
    closed |= {"ssh": ("10.77.0.21", 22), "ssh by data": ("10.77.1.11", 22), "ess": ("10.77.0.51", 22)}
    closed["ssh by the pods' gateway"] = (str(next(home.host("mgmt01").pod_subnet.hosts())), 22)
    script = f"""if True:
        import json, os, socket
        def answers(place):
            with socket.socket() as link:
                link.settimeout(5)
                return not link.connect_ex(place)
        print(json.dumps([name for name, place in {closed | {"s3": ("s3.lab.test", 9000)}}.items() if answers(place)]))
    """
    assert on("mgmt01", f"python3 -c {shlex.quote(script)}") == json.dumps([*closed, "s3"])
    script += """
for folder in "/team", "/home":
    open(f"{folder}/from-a-pod", "w").close()
print(os.path.exists("/team/../speech"), os.statvfs("/datasets").f_flag & os.ST_RDONLY)
"""
    volumes = [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in ("team", "datasets", "home")]
    files = "/shared/projects/vision/from-a-pod /shared/homes/vision-dev/from-a-pod"
    assert vision.output_of(pod(script, volumes=volumes)).splitlines() == ['["s3"]', "False 1"]
    assert on("mgmt01", f"stat -c %u:%g {files}; rm {files}").split() == ["2001:3001"] * 2


def test_only_its_own_service_logs_in_to_a_database():
    script = """if True:
        import psycopg2
        for user, database in zip(["mlflow", "mlflow", "metadata", "postgres"], ["mlflow", *["metadata"] * 3]):
            try:
                print(bool(psycopg2.connect(host="mgmt01.lab.test", user=user, dbname=database)))
            except psycopg2.OperationalError as error:
                print("FATAL" in str(error) and "refused")
    """
    said = kubectl("-nmlflow", "exec", "deployment/mlflow", "--", "python", "-c", script).stdout
    assert said.split() == ["True", "refused", "refused", "refused"]
