"""What the charts render. tests/lab/test_training.py runs them."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml
from sites import ROOT

from rackwright.adapters.images.catalogue import upstream
from rackwright.node.probes import agent

LEAST = {"training": {"command": ["work"], "runAsUser": 2001, "runAsGroup": 3001}, "inference": {}}


def template(chart, values, *files):
    command = ["helm", "template", "job", ROOT / "charts" / chart, *(f"--values={file}" for file in files)]
    text = json.dumps(LEAST[chart] | values)
    return subprocess.run([*command, "--values=-"], input=text, capture_output=True, text=True, check=False)


def render(chart, *files, **values):
    """The objects by kind, the pod, and its container."""
    done = template(chart, values, *files)
    assert not done.returncode, done.stderr
    objects = {document["kind"]: document for document in yaml.safe_load_all(done.stdout) if document}
    pod = objects["Job" if chart == "training" else "Deployment"]["spec"]["template"]["spec"]
    return objects, pod, pod["containers"][0]


def variables(container):
    return {entry["name"]: entry.get("value") for entry in container["env"]}


@pytest.mark.parametrize(("chart", "image"), [("training", "pytorch"), ("inference", "triton")])
def test_the_default_image_is_the_pinned_one(chart, image):
    assert render(chart)[2]["image"] == upstream()[image]
    assert render(chart, image="a.test/b:1")[2]["image"] == "a.test/b:1"


@pytest.mark.parametrize(
    ("launcher", "says"),
    [
        ("torchrun", "--nnodes=3 --nproc-per-node=8"),
        ("openmpi", "-np 24 --map-by ppr:8:node"),
        ("mvapich", "-n 24 -ppn 8"),
    ],
)
def test_every_gpu_gets_a_process_in_one_job(launcher, says):
    objects, _, container = render("training", launcher=launcher, nodes=3)
    assert says in " ".join(container["args"])
    assert objects["Job"]["spec"]["parallelism"] == objects["Job"]["spec"]["completions"] == 3
    assert container["resources"]["limits"] == {"memory": "128Gi", "nvidia.com/gpu": "8", "rdma/compute": "1"}
    assert ("Secret" in objects) == (launcher != "torchrun")


def test_an_mpi_job_brings_its_own_remote_shell_and_token():
    done = template("training", {"launcher": "openmpi"})
    objects = {document["metadata"]["name"]: document for document in yaml.safe_load_all(done.stdout) if document}
    assert objects["job-launch"]["data"]["agent.py"] == Path(agent.__file__).read_text()
    sources = {entry["name"]: entry.get("valueFrom") for entry in render("training", launcher="openmpi")[2]["env"]}
    secret = sources[agent.TOKEN]["secretKeyRef"]
    assert len(objects[secret["name"]]["data"][secret["key"]]) == 64


def test_a_job_without_gpus_has_one_process_and_sees_no_gpu():
    _, _, container = render("training", gpusPerNode=0, rdma=False)
    assert "--nproc-per-node=1" in container["args"]
    assert list(container["resources"]["limits"]) == ["memory"]
    assert variables(container)["NVIDIA_VISIBLE_DEVICES"] == "void"


def test_text_stays_text_and_large_numbers_stay_whole():
    text = " a: 'b' \"c\"\n{{ d }}; $(HOME)"
    values = {"command": ["echo", text, 20000000], "env": {"NOTE": text, "ZERO": 0}, "runAsUser": 1500000001}
    objects, pod, container = render("training", code={"a.py": text}, **values)
    escaped = text.replace("$", "$$")  # The kubelet undoes this.
    assert container["args"][-2:] == [escaped, "20000000"]
    assert {"NOTE": escaped, "ZERO": "0"}.items() <= variables(container).items()
    assert objects["ConfigMap"]["data"] == {"a.py": text}
    assert pod["securityContext"]["runAsUser"] == 1500000001


def test_an_inline_model_needs_nothing_from_its_namespace():
    objects, pod, container = render("inference", ROOT / "charts/inference/probe-values.yaml")
    assert "envFrom" not in container
    assert [volume["configMap"]["name"] for volume in pod["volumes"] if "configMap" in volume] == ["job-model"]
    keys = {mount["mountPath"]: mount.get("subPath") for mount in container["volumeMounts"]}
    assert "dynamic_batching" in objects["ConfigMap"]["data"][keys["/models/probe/config.pbtxt"]]


def test_models_come_from_the_teams_bucket():
    objects, _, container = render("inference", replicas=3, gpus=1, model={"repository": "a/b"})
    assert "--model-repository=s3://$(AWS_ENDPOINT_URL)/$(S3_BUCKET)/a/b" in container["args"]
    assert objects["Deployment"]["spec"]["replicas"] == 3
    assert container["resources"]["limits"]["nvidia.com/gpu"] == "1"


def test_a_production_model_comes_through_a_second_container_which_alone_has_the_token():
    """metadata/tests/test_serving.py runs both containers' commands."""
    _, pod, triton = render("inference", model={"production": "speech/asr"}, rwmetaImage="a.test/b:1", gpus=1)
    sync = pod["containers"][1]
    assert (sync["image"], "--name=speech/asr" in sync["command"]) == ("a.test/b:1", True)
    assert ({"secretRef": {"name": "tokens"}} in sync["envFrom"], "envFrom" in triton) == (True, False)
    assert (variables(sync)["NVIDIA_VISIBLE_DEVICES"], "limits" in sync["resources"]) == ("void", False)
    assert triton["readinessProbe"]["httpGet"]["path"] == "/v2/models/asr/ready"
    mounted = {mount["name"] for container in pod["containers"] for mount in container["volumeMounts"]}
    assert mounted == {volume["name"] for volume in pod["volumes"]}


@pytest.mark.parametrize(
    ("model", "words"),
    [({"production": "m", "files": {"config.pbtxt": ""}}, "not both"), ({"production": "m"}, "or else rwmetaImage")],
)
def test_a_production_model_is_refused_beside_files_or_with_no_image(model, words):
    done = template("inference", {"model": model})
    assert (done.returncode, words in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("chart", "key", "value"),
    [
        ("training", "gpusPerNodes", 8),
        ("training", "launcher", "slurm"),
        ("training", "nodes", 0),
        ("training", "command", "python train.py"),
        ("training", "command", []),
        ("training", "runAsUser", -1),
        ("training", "memory", "512m"),
        ("training", "priority", "urgent"),
        ("training", "checkpointDir", "/tmp/lost"),
        ("inference", "replicas", -1),
        ("inference", "model", {"repository": "s3://bucket/models"}),
        ("inference", "model", {"production": "../$(HOME)"}),
        ("inference", "model", {"files": {"../model.py": ""}}),
    ],
)
def test_a_bad_value_is_refused_by_the_schema(chart, key, value):
    done = template(chart, {key: value})
    assert done.returncode
    assert "schema" in done.stderr
    assert key in done.stderr or "../model.py" in done.stderr
