"""What a team's pod can reach and read of another team's."""

import json
import os
import shlex
import uuid

import grpc
import pytest
from lab_tools import kubectl, on, run
from user_tools import pod

from rackwright.adapters.images import catalogue
from rackwright.adapters.images.oci import Image, texts

LISTEN = "import socketserver as s; s.ThreadingTCPServer(('', 7000), s.BaseRequestHandler).serve_forever()"
TRY = """if True:
    import json, socket
    def outcome(place):
        try:
            socket.create_connection(place, 20).close()
        except OSError as error:
            return type(error).__name__
        return "open"
    print(json.dumps([outcome(tuple(place)) for place in {}]))
"""
REFUSED = "ConnectionRefusedError"
SPEECH = {"runAsUser": 2002, "runAsGroup": 3002}


@pytest.fixture(scope="module")
def served(vision):
    """The addresses of a listening pod of team vision's own namespace, and of vision-dev's model."""
    manifest = pod(LISTEN, {"runAsUser": 3001}, nodeSelector={"kubernetes.io/hostname": "gpu01"})
    manifest["spec"]["terminationGracePeriodSeconds"] = 1
    (vision.folder / "listener.json").write_text(json.dumps(manifest))
    helm = ("helm", f"--kubeconfig={vision.kubeconfig}")
    kubectl("-nteam-vision", "create", "-f", vision.folder / "listener.json")
    try:
        run(*helm, "install", "twice", "charts/inference", "--values=charts/inference/probe-values.yaml")
        vision.kubectl("rollout", "status", "deployment/twice", "--timeout=300s")
        kubectl("-nteam-vision", "wait", "pod/test", "--for=condition=Ready", "--timeout=120s")
        yield (
            kubectl("-nteam-vision", "get", "pod/test", "-ojsonpath={.status.podIP}").stdout,
            vision.kubectl("get", "service/twice", "-ojsonpath={.spec.clusterIP}").stdout,
        )
    finally:
        run(*helm, "uninstall", "twice", "--ignore-not-found")
        kubectl("-nteam-vision", "delete", "pod/test")


def test_a_pod_reaches_its_team_and_no_other_and_no_model_without_a_token(served, vision, speech):
    listener, model = served
    script = TRY.format([(listener, 7000), (model, 8002), (model, 8000), (model, 8001)])
    assert json.loads(vision.output_of(pod(script))) == ["open", "open", REFUSED, REFUSED]
    for node in ("gpu01", "gpu02"):
        stranger = pod(script, SPEECH, nodeSelector={"kubernetes.io/hostname": node})
        assert json.loads(speech.output_of(stranger)) == [REFUSED] * 4


def test_a_login_on_a_node_reaches_no_teams_pod(served):
    listener, model = served
    python = f"python3 -c {shlex.quote(TRY.format([(listener, 7000), (model, 8000)]))}"
    for node, user in (("gpu01", "vision-dev"), ("mgmt01", "vision-dev"), ("mgmt01", "root")):
        assert json.loads(on(node, f"cd /; runuser --user={user} -- {python}")) == [REFUSED] * 2


def test_a_pod_queries_its_teams_model_with_its_token(served, vision):
    script = """if True:
        import os, ssl, urllib.request as web
        request = web.Request(os.environ["INFERENCE_URL"] + "/vision-dev/twice/v2/models/probe")
        request.add_header("Authorization", "Bearer " + os.environ["RWMETA_TOKEN"])
        print(web.urlopen(request, context=ssl.create_default_context(cafile="/site-ca/ca.crt")).read().decode())
    """
    manifest = pod(script, volumes=[{"name": "site-ca", "configMap": {"name": "site-ca"}}])
    manifest["spec"]["containers"][0]["envFrom"] = [
        {"configMapRef": {"name": "site"}},
        {"secretRef": {"name": "tokens"}},
    ]
    assert json.loads(vision.output_of(manifest))["name"] == "probe"


def test_grpc_needs_the_teams_token_too(served, vision, speech):
    def ask(token):
        with grpc.secure_channel("inference.lab.test", grpc.ssl_channel_credentials(vision.ca.read_bytes())) as channel:
            call = channel.unary_unary("/inference.GRPCInferenceService/ServerMetadata")
            try:
                return call(b"", 30, [("authorization", f"Bearer {token}"), ("release", "vision-dev/twice")])
            except grpc.RpcError as error:
                return error.code()

    assert b"triton" in ask(vision.token)
    assert (ask("none"), ask(speech.token)) == (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.UNIMPLEMENTED)


def test_no_service_leads_out_of_its_namespace_and_each_has_standard_policies(speech):
    alias = "create service externalname alias --external-name=twice.user-2001-vision.svc.cluster.local"
    assert "of its own namespace" in speech.kubectl(*alias.split(), "--dry-run=server", check=False).stdout
    policies = kubectl("-nuser-2002-speech", "get", "networkpolicy/from-the-team", "-ojsonpath={.spec.ingress}").stdout
    assert json.loads(policies) == [{"from": [{"namespaceSelector": {"matchLabels": {"rackwright/team": "speech"}}}]}]


def test_an_images_own_groups_open_nothing(speech):
    accounts = {"etc/passwd": "me:x:2002:2002::/:/bin/sh\n", "etc/group": "vision:x:3001:me\n"}
    probe, name = catalogue.own()["probe"], f"registry.lab.test/speech/groups:{uuid.uuid4().hex}"
    env = {**os.environ, "DOCKER_CONFIG": str(speech.folder), "SSL_CERT_FILE": str(speech.ca)}
    run("crane", "auth", "login", "registry.lab.test", "-u", "me", "-p", speech.token, env=env)
    run("crane", "push", Image([*probe.layers, texts(accounts)], env=probe.env).layout(), name, env=env)
    script = "import os; print(sorted(os.getgroups()), os.access('/datasets/closed', os.R_OK), flush=True)"
    datasets = [{"name": "datasets", "persistentVolumeClaim": {"claimName": "datasets"}}]
    manifest = pod(f"{script}; import time; time.sleep(300)", SPEECH, volumes=datasets, terminationGracePeriodSeconds=1)
    manifest["spec"]["securityContext"]["supplementalGroups"] = [2002]
    manifest["spec"]["containers"][0]["image"] = name
    on("mgmt01", "install --mode=640 --group=3001 /dev/null /shared/datasets/closed")
    try:
        assert speech.create(manifest).returncode == 0
        speech.kubectl("wait", "pod/test", "--for=condition=Ready", "--timeout=120s")
        assert speech.kubectl("exec", "test", "--", "python", "-c", script).stdout == "[2002, 3002] False\n"
        assert speech.kubectl("logs", "test", "--follow", "--limit-bytes=19").stdout == "[2002, 3002] False\n"
    finally:
        speech.kubectl("delete", "pod/test", "--ignore-not-found")
        on("mgmt01", "rm /shared/datasets/closed")


def test_runc_gives_a_teams_container_no_device_that_manages_the_fabric():
    """The lab has no adapters, and its device plugin hands out nothing, so this container is made by hand."""
    script = """if True:
        import json, pathlib, subprocess, tempfile
        with tempfile.TemporaryDirectory(dir="/run") as bundle:
            subprocess.run(["runc", "spec"], cwd=bundle, check=True)
            config = pathlib.Path(bundle, "config.json")
            spec = json.loads(config.read_text())
            spec["annotations"] = {"io.kubernetes.cri.sandbox-namespace": "team-vision"}
            spec["process"] |= {"terminal": False, "args": ["/usr/bin/true"], "rlimits": []}
            pathlib.Path(bundle, "rootfs").mkdir()
            spec["mounts"].append({"destination": "/usr", "source": "/usr", "options": ["rbind", "ro"]})
            names = {"umad0": 0, "issm0": 64, "uverbs0": 192}
            spec["linux"]["devices"] = [
                {"path": f"/dev/infiniband/{name}", "type": "c", "major": 231, "minor": n} for name, n in names.items()
            ]
            config.write_text(json.dumps(spec))
            runc = ["rackwright-runc", "--root", f"{bundle}/state", "--log", f"{bundle}/log.json"]
            subprocess.run([*runc, "create", "--bundle", bundle, "--pid-file", f"{bundle}/pid", "made"], check=True)
            pid = pathlib.Path(bundle, "pid").read_text()
            print([path.name for path in pathlib.Path(f"/proc/{pid}/root/dev/infiniband").iterdir()])
            subprocess.run([*runc, "delete", "--force", "made"], check=True)
    """
    assert on("gpu01", f"python3 -c {shlex.quote(script)}") == "['uverbs0']"
