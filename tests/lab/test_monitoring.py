import json
import time

import pytest
from lab_tools import MANAGEMENT, WORKERS, converge, kubectl, lab, on, run, until, validate
from monitoring_tools import announced, cordoned, get, next_pass, query
from sites import lab_copy

from rackwright.lab import home
from rackwright.plan.monitoring import targets


def test_every_target_answers_every_prometheus_and_the_alertmanagers_are_one():
    servers, workers = len(MANAGEMENT), len(WORKERS)
    wanted = {"node": servers + workers, "dcgm": workers, "minio": servers, "etcd": 1, "patroni": servers}
    devices = {job: len(targets(home.plan())[job]) for job in ("bmc", "switch", "appliance")}
    wanted |= {"faults": servers + workers} | {job: count for job, count in devices.items() if count}
    for server in MANAGEMENT:

        def answering(server=server):
            return {series["metric"]["job"]: int(series["value"][1]) for series in query("sum by (job) (up)", server)}

        until(lambda: answering() == wanted, 120, 3)
        until(lambda server=server: len(get(9093, "api/v2/status", server)["cluster"]["peers"]) == servers, 120, 3)
        rules = [rule for group in get(9090, "api/v1/rules", server)["data"]["groups"] for rule in group["rules"]]
        assert [rule["lastError"] for rule in rules if rule["health"] == "err"] == []
    assert not query("node_textfile_scrape_error > 0")
    until(lambda: len(query("probe_success == 1")) == sum(devices.values()), 120, 3)
    until(lambda: query("rackwright_fabric_switches_missing == 0 and rackwright_fabric_links_missing == 0"), 180, 3)


def test_every_query_of_the_dashboards_finds_something(tmp_path):
    files = json.loads(run("rackwright", "dashboards", tmp_path, "--json").stdout)["files"]
    panels = [panel for name in files for panel in json.loads((tmp_path / name).read_text())["panels"]]
    assert len(panels) > 10
    for panel in panels:
        expression = panel["targets"][0]["expr"].replace("$node", "gpu01")
        if "slurm" in expression or "blob_cache" in expression:  # This site has neither.
            assert query(expression) == []
        else:
            until(lambda expression=expression: query(expression), 120, 3)


@pytest.mark.full
def test_a_gpu_fault_cordons_one_node_which_returns_after_a_passing_validation(tmp_path, mended):
    started = time.monotonic()
    lab("break", "gpu-xid")
    until(lambda: cordoned() == ["gpu02"], 240, 1)
    print(f"cordoned after {time.monotonic() - started:.0f} s")
    until(lambda: all(("GpuXid", "gpu02") in announced(server) for server in MANAGEMENT), 60, 3)

    lab("break", "gpu-lost")  # A second node would be half of the lab's.
    until(lambda: {("GpuMissing", "gpu01"), ("CordonRefused", "gpu01")} <= announced(), 240, 3)
    assert validate(tmp_path / "broken", "--level=quick", "--nodes=gpu02")[0] == 1
    lab("mend")
    until(lambda: not any(query('ALERTS{cordon="true"}', server) for server in MANAGEMENT), 120, 3)
    assert validate(tmp_path / "partial", "-k", "labelled")[0] == 0
    assert validate(tmp_path / "no-load", "--level=quick", "--nodes=gpu02")[0] == 0
    for _ in range(2):  # Each pass of the service writes its metrics, and then acts.
        next_pass()
    assert cordoned() == ["gpu02"]

    assert validate(tmp_path / "whole", "--nodes=gpu02")[0] == 0
    until(lambda: cordoned() == [], 90, 2)
    assert "rackwright/cordoned-for" not in kubectl("get", "node", "gpu02", "-ojson").stdout


@pytest.mark.full
def test_the_other_layers_alerts_fire_on_real_series_and_reach_the_sites_receiver(tmp_path, mended):
    site = lab_copy(tmp_path / "site", lambda site: None)
    (site / "group_vars").mkdir(exist_ok=True)
    receiver = {"prometheus_receiver": {"webhook_configs": [{"url": "http://127.0.0.1:9099/a-secret-path"}]}}
    (site / "group_vars/layer_monitoring.yml").write_text(json.dumps(receiver))
    listen = "import socket; s = socket.create_server(('127.0.0.1', 9099))\nwhile c := s.accept()[0]: print(c.recv(99))"
    try:
        for server in MANAGEMENT:
            on(
                server,
                f'systemd-run --collect -u lab-receiver -p StandardOutput=truncate:/run/told python3 -uc "{listen}"',
            )
        assert "a-secret-path" not in converge("--diff", "-vvv", "--tags=monitoring", site=site).output
        for fault in ("minio-stopped", "shared-unmounted", "scale-tcp", "kubelet-stopped", "dead-switch"):
            lab("break", fault)
        wanted = {"MinioDown", "MinioDriveOffline", "SharedUnmounted", "ScaleOnTcp", "KubernetesNodeNotReady"}
        wanted.add("SwitchMissing")
        until(lambda: wanted <= {series["metric"]["alertname"] for series in query("ALERTS")}, 300, 5)
        until(lambda: any("POST /a-secret-path" in on(server, "cat /run/told") for server in MANAGEMENT), 300, 5)
    finally:
        for server in MANAGEMENT:
            on(server, "systemctl stop lab-receiver", check=False)
        converge("--tags=monitoring")
