"""The description, the plan, and the decisions of the roles up to the API server."""

import base64
import json
import os
from argparse import Namespace

import bcrypt
import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.rackwright.cluster.plugins.filter.htpasswd import hashed
from ansible_collections.rackwright.cluster.plugins.filter.kubernetes import run, tuned
from ansible_collections.rackwright.cluster.plugins.module_utils.node import Work
from ansible_collections.rackwright.cluster.plugins.modules import kubernetes_nodes
from cryptography import x509
from evidence import SITE, healthy
from sites import ROOT, SHEET, edited, plan_of, problems_of

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Status
from rackwright.adapters.images import catalogue
from rackwright.base.errors import RackwrightError
from rackwright.cli.kubernetes import manifests
from rackwright.operations.deploy import access, stack
from rackwright.plan import kubernetes, make_plan
from rackwright.plan.inventory import make_inventory
from rackwright.plan.kubernetes import Share
from rackwright.site import load_site
from rackwright.site.kubernetes import VERSIONS, ImageName
from rackwright.state import pki, secrets
from rackwright.toolchain.downloads import pinned

ADDRESS = "address: 10.0.0.9"


def changed(*pairs):
    return edited(*pairs, text=SITE)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (ADDRESS, "address: 10.0.0.14", "duplicate address 10.0.0.14: it belongs to group mgmt"),
        (ADDRESS, "address: 10.0.0.1", "it belongs to the gateway"),
        (ADDRESS, "address: 10.9.0.9", "outside the management network"),
        (ADDRESS, f"{ADDRESS}, database_node: gpu01", "gpu01 is no management node"),
        (ADDRESS, f"{ADDRESS}, datasets: projects", "the folder of team red, projects/red, lies within"),
        (ADDRESS, f"{ADDRESS}, images: {{etcd: 'a.test/other:1'}}", "named etcd"),
        (ADDRESS, f"{ADDRESS}, images: {{pause: 'pause'}}", "REGISTRY/PATH:TAG"),
        ("  services: {cidr: 10.65.0.0/16}\n", "", "needs networks.services"),
        ("kubernetes: 1.34.3", "kubernetes: 1.20.0", "1.20.0 is too old"),
        ("kubernetes: 1.34.3", "kubernetes: 1.36", "no full version"),
        ("kubernetes: 1.34.3", "kubernetes: 1.36.4", "release/v1.36.4/bin/linux/amd64/PROGRAM.sha256"),
        (ADDRESS, f"{ADDRESS}, checksums: {{1.36.4: {{kubeadm: abc}}}}", "64 hexadecimal digits"),
        ("layers: {", "layers: {registry: off, ", "needs the registry layer"),
        ("gid: 3001", "gid: 3001, gpus: 33", "promised 33 GPUs, and the site has 32"),
        ("gid: 3001", "gid: 3001, folder: projects/blue", "lies within"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    assert any(message in str(problem) for problem in problems_of(tmp_path, changed(old, new)))


def test_a_site_with_no_kubernetes_section_gets_none_and_needs_no_new_secret(tmp_path):
    plan = plan_of(tmp_path)
    groups = make_inventory(plan).groups
    assert groups["layer_kubernetes"] == groups["layer_registry"] == groups["layer_postgresql"] == []
    assert set(secrets.needed_to_converge(plan)) == {
        *("ca_certificate", "ca_key", "minio_root", "s3_validation", "s3_team_red", "s3_team_blue")
    }


def test_what_a_site_may_name_is_pinned():
    assert all(f"kubernetes-{part}-{version}" in pinned() for version in VERSIONS for part in ("node", "server"))
    assert set(ImageName.__args__) == {name.replace("-blackwell", "-volta") for name in catalogue.upstream()}


@pytest.mark.parametrize(
    ("profiles", "own", "tags"),
    [
        (("dgx-h100", "dgx-1"), "", ("24.10-py3", "24.10-py3")),
        (("dgx-b200", "dgx-h100"), "", ("25.06-py3", "25.06-py3")),
        (("dgx-b200", "dgx-1"), "", ("25.06-py3", "24.10-py3")),
        (("dgx-b200", "dgx-1"), "pytorch: 'a.test/b:own'", ("own", "own")),
        (("dgx-b200", "dgx-1"), "pytorch: 'a.test/b:own', pytorch-volta: 'a.test/b:old'", ("own", "old")),
    ],
)
def test_each_node_gets_an_image_that_runs_on_its_gpus(tmp_path, profiles, own, tags):
    group = f"groups:\n  old: {{role: gpu, nodes: old1, profile: {profiles[1]}, offset: 200, capacity: 2, racks: r2}}"
    text = changed("dgx-h100", profiles[0], "groups:", group, ADDRESS, f"{ADDRESS}, images: {{{own}}}")
    plan = plan_of(tmp_path, text + "gpu: {gpudirect: none}\n")
    images, references = catalogue.pytorch_by_host(plan), catalogue.references(plan)
    assert tuple(images[host].rpartition(":")[2] for host in ("gpu01", "old1")) == tags
    assert {image for name, image in references.items() if name.startswith("pytorch")} == set(images.values())
    assert own or references["triton"].endswith(tags[0])


def test_labels_follow_the_rails():
    plan = make_plan(load_site(ROOT / "inventory/deep-thought"))
    for host in plan.in_service():
        labels = kubernetes.labels(plan, host)
        assert (labels["rackwright/profile"], labels["rackwright/rack"]) == (host.profile, host.rack)
        assert any((c.a.device, c.b.device) == (host.name, labels["rackwright/leaf"]) for c in plan.wiring.cables)


def test_jobs_are_kept_off_the_storage_ports_and_the_site_has_the_last_word(tmp_path):
    plan = plan_of(tmp_path, changed(ADDRESS, f"{ADDRESS}, environment: {{NCCL_SOCKET_IFNAME: net1, NCCL_X: 4}}"))
    variables = kubernetes.job_environment(plan)
    assert variables["NCCL_IB_HCA"] == "=" + ",".join(f"mlx5_{n}:1" for n in (0, 3, 4, 5, 6, 9, 10, 11))
    assert (variables["NCCL_SOCKET_IFNAME"], variables["NCCL_X"]) == ("net1", "4")


def test_a_team_with_no_number_has_what_the_others_leave(tmp_path):
    plan = plan_of(tmp_path, changed("gid: 3001", "gid: 3001, gpus: 24, borrow_gpus: 4"))
    gpus = ("dgx-h100", "nvidia.com/gpu")
    assert kubernetes.shares(plan) == {"red": {gpus: Share(24, 4)}, "blue": {gpus: Share(8, None)}}


def test_a_split_gpu_is_offered_as_its_instances(tmp_path):
    plan = plan_of(tmp_path, SITE + "gpu: {mig: [{nodes: gpu01, gpus: [0], instances: [3g.40gb, 3g.40gb]}]}\n")
    assert kubernetes.pools(plan) == {"dgx-h100": {"nvidia.com/gpu": 31, "nvidia.com/mig-3g.40gb": 2}}
    assert [share.own for share in kubernetes.shares(plan)["red"].values()] == [15, 1]


def test_the_pagepool_is_reserved_and_the_api_does_not_wait_for_the_file_system():
    variables = make_inventory(make_plan(load_site(ROOT / "inventory/lab"))).group_variables
    assert variables["layer_kubernetes"]["kubernetes_reserved_gib"] == 1 + 1
    assert variables["role_management"]["scale_holds_kubelet"] is False


def test_a_derived_certificate_is_the_same_each_time_and_changes_with_its_secret():
    ca = pki.new_ca("small")
    certificate, key = pki.derive_server(*ca, "one", ["mlflow.mlflow.svc"])
    assert (certificate, key) == pki.derive_server(*ca, "one", ["mlflow.mlflow.svc"])
    assert key != pki.derive_server(*ca, "two", ["mlflow.mlflow.svc"])[1]
    assert pki.renewal_reason(certificate, ca[0], pki.public_key(key), ["mlflow.mlflow.svc"]) is None


def test_nodes_out_of_service_are_cordoned_and_return_only_from_that_cordon():
    def node(cause, cordoned=True):
        return {"metadata": {"annotations": {"rackwright/drained-for": cause}}, "spec": {"unschedulable": cordoned}}

    nodes = {"sick": node(None, False), "back": node("maintenance"), "own": node(None), "new": node("arrival")}
    kubernetes_nodes.follow_states(nodes, {"sick": "maintenance", "own": "retired"}, work := Work(True))
    changes = {diff["after_header"]: diff["after"] for diff in work.diffs}
    assert changes == {"node sick": "cordoned\n", "node back": "in service\n"}


PLANES = ["a", "b", "c"]


@pytest.mark.parametrize(
    ("members", "wanted", "first", "delegate"),
    [
        ({"a": False, "b": False, "c": False, "g": False}, "abcg", "a", "a"),
        ({"a": False, "b": True, "c": True}, "abc", "", "b"),
        ({"a": False, "c": True}, "abc", "", "c"),
        ({"a": False}, "a", "", "b"),
        ({"g": False}, "g", "", "a"),
    ],
)
def test_a_cluster_is_made_only_if_no_control_plane_has_one(members, wanted, first, delegate):
    joining = [name for name in members if not members[name]]
    assert run(members, PLANES, [], list(wanted)) == {"first": first, "delegate": delegate, "joining": joining}


@pytest.mark.parametrize(("absent", "wanted"), [([], "abc"), (["c"], "ab")])
def test_a_silent_control_plane_may_hold_the_cluster(absent, wanted):
    with pytest.raises(AnsibleFilterError, match="and c may be"):
        run({"a": False, "b": False}, PLANES, absent, list(wanted))


def test_tuning_goes_one_level_down():
    assert tuned({"a": {"x": 1}, "b": 2}, {"a.y.z": 3, "b": 4}) == {"a": {"x": 1, "y.z": 3}, "b": 4}


def test_the_registrys_hash_is_the_same_each_time_and_takes_only_its_password():
    assert hashed("one") == hashed("one")
    assert bcrypt.checkpw(b"one", hashed("one").encode())
    assert not bcrypt.checkpw(b"two", hashed("one").encode())


def test_manifests_asks_no_cluster_and_leaves_no_part_when_it_fails(tmp_path, monkeypatch):
    site, folder = plan_of(tmp_path, SITE).site.folder, tmp_path / "rendered"

    def failing(project, env, *_):
        assert env["KUBECONFIG"] == os.devnull
        assert "kubeVersion" not in (project.parent / "charts/metadata/Chart.yaml").read_text()
        (folder / "secret.yaml").touch()
        raise RackwrightError("it failed")

    monkeypatch.setenv("KUBECONFIG", "another-cluster")
    monkeypatch.setattr(stack, "_pulumi", failing)
    with pytest.raises(RackwrightError, match="it failed"):
        manifests(Namespace(site=site, folder=folder))
    assert not folder.exists()


def test_pulumis_kubeconfig_has_no_secret_and_the_credential_is_the_authoritys(tmp_path):
    plan, (certificate, key) = plan_of(tmp_path, SITE), pki.new_ca("test")
    config = access.lasting_kubeconfig(plan, certificate + key)
    assert base64.b64decode(config["clusters"][0]["cluster"]["certificate-authority-data"]).decode() == certificate
    assert list(config["users"][0]["user"]) == ["exec"]
    assert str(tmp_path) not in json.dumps(config)
    client = x509.load_pem_x509_certificate(
        access.credential(certificate + key, 1)["status"]["clientCertificateData"].encode()
    )
    client.verify_directly_issued_by(x509.load_pem_x509_certificate(certificate.encode()))
    assert client.subject.rfc4514_string() == "CN=rackwright,O=kubeadm:cluster-admins"


@pytest.mark.parametrize(
    ("state", "backend"),
    [
        ("/srv/state", "file:///srv/state"),
        ("s3://state/a", "s3://state/a?region=us-east-1"),
        (
            "s3://state/a?endpoint=https://s3.test:9000",
            "s3://state/a?endpoint=https%3A%2F%2Fs3.test%3A9000&s3ForcePathStyle=true&region=us-east-1",
        ),
    ],
)
def test_the_stack_lives_with_the_sites_state(monkeypatch, state, backend):
    monkeypatch.setenv("AWS_CONFIG_FILE", "/dev/null")
    for name in ("AWS_REGION", "AWS_DEFAULT_REGION", "AWS_PROFILE"):
        monkeypatch.delenv(name, raising=False)
    assert stack.backend_url(state) == backend
    for name, region in (("AWS_DEFAULT_REGION", "north"), ("AWS_REGION", "south")):
        monkeypatch.setenv(name, region)
        assert stack.backend_url(state) == backend.replace("us-east-1", region)


@pytest.mark.parametrize(
    ("key", "entry", "check", "part", "code"),
    [
        (
            "pod-traffic/gpu01",
            {"error": "none", "code": "kubernetes.no_pod"},
            "pod-traffic",
            "gpu01",
            "kubernetes.no_pod",
        ),
        ("inference", {"failure": "refused"}, "inference", "inference at 10 clients", "inference.down"),
        ("kubernetes", {"nodes": {}}, "node-devices", "gpu01", "kubernetes.not_ready"),
    ],
)
def test_what_cannot_be_measured_is_an_error(tmp_path, key, entry, check, part, code):
    plan = plan_of(tmp_path, SITE, SHEET)
    result = CHECKS[check].run(plan, healthy(plan) | {key: entry}, part)
    assert (result.status, result.code) == (Status.ERROR, code)
