"""The control planes, and what Ansible keeps on the hosts."""

import json
import time

import pytest
import requests
from lab_tools import MANAGEMENT, converge, kubectl, lab, on, until, validate
from monitoring_tools import cordoned, query
from sites import lab_copy

from rackwright.lab import access, home
from rackwright.plan import kubernetes

PLAYBOOK = "playbooks/kubernetes.yml"


def holder(among=MANAGEMENT):
    (name,) = (name for name in among if on(name, "ip address show to 10.77.0.10"))
    return name


def writes():
    label = ("annotate", "--overwrite", "namespace", "default", f"test={time.time()}")
    return not kubectl("--request-timeout=1s", *label, check=False).returncode


def test_nodes_have_the_plans_subnets_and_keep_the_pagepool_from_pods():
    nodes = {node["metadata"]["name"]: node for node in json.loads(kubectl("get", "nodes", "-ojson").stdout)["items"]}
    for host in home.plan().in_service():
        node = nodes[host.name]
        assert node["spec"]["podCIDR"] == str(host.pod_subnet)
        has, gives = (int(node["status"][kind]["memory"].removesuffix("Ki")) for kind in ("capacity", "allocatable"))
        assert has - gives >= 2 * 2**20
    assert on("gpu01", "systemctl show --value --property=LimitMEMLOCK containerd") == "infinity"
    assert "via 10.77.0.22" in on("gpu01", "ip route show 10.78.22.0/24")


def test_secrets_are_encrypted_in_etcd():
    plain = "a-secret-that-must-not-be-on-disk"
    kubectl("create", "secret", "generic", "on-disk", f"--from-literal=key={plain}")
    try:
        log = "cat /var/lib/etcd/member/wal/*.wal"
        until(lambda: on("mgmt01", f"{log} | grep -ac secrets/default/on-disk", check=False) != "0", 10)
        assert on("mgmt01", f"{log} | grep -ac {plain}", check=False) == "0"
    finally:
        kubectl("delete", "secret", "on-disk")


def test_the_registry_and_the_database_take_no_stranger():
    ask = "curl -s -o /dev/null -w %{http_code} https://registry.lab.test:5000/v2/rackwright/probe/tags/list"
    assert on(MANAGEMENT[-1], ask) == "401"
    connect = "PGPASSWORD=wrong psql 'host=mgmt01.lab.test user=mlflow {}' -c select"
    assert "password authentication failed" in on("mgmt01", connect.format("sslmode=require"), check=False)
    assert "no pg_hba.conf entry" in on("mgmt01", connect.format("sslmode=disable"), check=False)
    assert "no pg_hba.conf entry" in on("mgmt01", connect.format("dbname=postgres"), check=False)


def test_the_password_that_nodes_hold_cannot_push():
    login = on("gpu01", "grep -om1 'Basic [^\"]*' /etc/containerd/certs.d/registry.lab.test:5000/hosts.toml")

    def status(port, method, path):
        url = f"https://{MANAGEMENT[-1]}.lab.test:{port}/v2/rackwright/probe/{path}"
        return requests.request(method, url, headers={"Authorization": login}, verify=access.CA, timeout=30).status_code

    assert status(5000, "GET", "tags/list") == 200
    assert [status(port, "POST", "blobs/uploads/") for port in (5000, 5001)] == [405, 401]
    assert status(5000, "DELETE", f"manifests/sha256:{'0' * 64}") == 405


def test_every_api_server_refuses_a_kubelet_with_another_certificate():
    def answers():
        asked = ("get", "--raw=/api/v1/nodes/gpu02/proxy/healthz")
        servers = (f"--server=https://{home.host(name).addresses['management']}:6443" for name in MANAGEMENT)
        return {kubectl(server, *asked, check=False).stdout for server in servers}

    own = "/etc/rackwright/kubernetes/kubelet-server"
    assert answers() == {"ok"}
    forge = f"openssl req -x509 -key {own}.key -subj /CN=gpu02 -addext subjectAltName=IP:10.77.0.22 -out {own}.crt"
    on("gpu02", f"cp {own}.crt /run/kept.crt; {forge}; systemctl restart kubelet")
    try:
        until(lambda: all("unknown authority" in answer for answer in answers()), 60)
    finally:
        on("gpu02", f"cp /run/kept.crt {own}.crt; systemctl restart kubelet")
        until(lambda: answers() == {"ok"}, 60)


@pytest.mark.full
def test_a_node_in_maintenance_is_cordoned_and_watched_until_it_is_back(tmp_path):
    site = lab_copy(tmp_path / "site", lambda site: site.update(nodes={"gpu03": {"state": "maintenance"}}))
    run_there = ("--limit=mgmt01", "--tags=kubernetes,monitoring")
    try:
        converge(*run_there, site=site)
        assert cordoned() == ["gpu03"]
        until(lambda: query('up{instance="gpu03", state="maintenance"} == 1'))
    finally:
        converge(*run_there)
    assert cordoned() == []


@pytest.mark.full
def test_the_api_goes_on_without_a_control_plane_which_rejoins_by_itself(tmp_path, mended):
    lost = holder()
    lab("power", lost, "off")
    until(writes)
    assert holder([name for name in MANAGEMENT if name != lost])
    lab("mend")
    assert validate(tmp_path, "-k", "test_kubernetes")[::2] == (0, set())
    assert converge(f"--limit={lost}", playbook=PLAYBOOK).changed == {}


@pytest.mark.full
def test_the_timer_renews_only_what_expires(tmp_path, mended):
    serial = "openssl x509 -noout -serial -in /etc/kubernetes/pki/apiserver.crt; pgrep -x kube-scheduler"
    before = on("mgmt02", serial)
    assert on("mgmt02", f"systemctl start rackwright-renew; {serial}") == before
    lab("break", "certificate-expiring")
    on("mgmt02", "systemctl start rackwright-renew")
    until(lambda: len(set(on("mgmt02", serial, check=False).split()) - set(before.split())) == 2)
    until(lambda: not kubectl("--server=https://10.77.0.12:6443", "get", "--raw=/readyz", check=False).returncode)
    assert validate(tmp_path, "-k", "control_plane")[::2] == (0, set())


@pytest.mark.full
@pytest.mark.parametrize("name", ["mgmt01", "gpu02"])
def test_a_join_that_was_cut_off_is_done_again(tmp_path, mended, name):
    cluster = kubectl("get", "namespace", "kube-system", "-ojsonpath={.metadata.uid}").stdout
    on(name, "touch /etc/rackwright/kubernetes/joining")
    assert name in converge(f"--limit={name}", playbook=PLAYBOOK).changed
    lab("mend")
    assert kubectl("get", "namespace", "kube-system", "-ojsonpath={.metadata.uid}").stdout == cluster
    assert cordoned() == ([name] if name == "gpu02" else [])
    assert validate(tmp_path, f"--nodes={name}")[::2] == (0, set())
    assert cordoned() == []


@pytest.mark.full
def test_a_label_is_put_back_and_another_address_is_refused(tmp_path):
    kubectl("label", "--overwrite", "node", "gpu01", f"{kubernetes.RACK}=elsewhere")
    mended = converge("--diff", "--limit=gpu01", playbook=PLAYBOOK)
    assert mended.diff == ["--- before: node gpu01", "-rackwright/rack=elsewhere", "+rackwright/rack=r01"]
    site = lab_copy(tmp_path / "site", lambda site: site["kubernetes"].update(address="10.77.0.9"))
    refused = converge("--limit=gpu01", site=site, playbook=PLAYBOOK, check=False)
    assert refused.says("joined Kubernetes with API address 10.77.0.10, which a converge cannot change to 10.77.0.9")
    assert refused.changed == {}
