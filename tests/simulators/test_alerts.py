"""Each alert, under Debian's promtool: silent on a healthy cluster, and firing on its fault. It needs root."""

import json
import subprocess

import pytest
from sites import ROOT

from rackwright.acceptance.checks.codes import REMEDIES
from rackwright.lab import image
from rackwright.operations.monitoring.alerts import ALERTS, REPAIR_ALERTS, rules

G, M = 'instance="gpu01",job="node"', 'instance="mgmt01",job="node"'
P = 'instance="mgmt01",job="patroni"'
FABRIC = 'fabric="compute"'
BACKUP = f'rackwright_backup_time_seconds{{{M},part="mlflow"}}'
_HEALTHY = {
    f"up{{{G}}}": 1,
    f"up{{{M}}}": 1,
    'up{instance="gpu01",job="dcgm"}': 1,
    'up{instance="mgmt01",job="minio"}': 1,
    'up{instance="mgmt01",job="etcd"}': 1,
    'etcd_server_has_leader{instance="mgmt01",job="etcd"}': 1,
    'minio_cluster_drive_offline_total{instance="mgmt01",job="minio"}': 0,
    **{f'node_filesystem_size_bytes{{{G},mountpoint="{path}"}}': 100 for path in ("/", "/shared", "/raid")},
    **{f'node_filesystem_avail_bytes{{{G},mountpoint="{path}"}}': 11 for path in ("/", "/shared")},
    f'node_filesystem_avail_bytes{{{G},mountpoint="/raid"}}': 0,
    f'rackwright_port_active{{{G},device="mlx5_0"}}': 1,
    f'node_infiniband_state_id{{{G},device="mlx5_1"}}': 4,  # An Ethernet port, which must not stand in for a rail.
    f'rackwright_port_link_downed_total{{{G},device="mlx5_0"}}': 7,
    f"node_textfile_mtime_seconds{{{G}}}": "0+60x30",
    f"rackwright_planned_gpus{{{G}}}": 8,
    f"rackwright_planned_gpus{{{M}}}": 0,
    f"rackwright_planned_ports{{{G}}}": 1,
    f"rackwright_planned_ports{{{M}}}": 0,
    f'rackwright_planned_mount{{{G},mountpoint="/shared"}}': 1,
    f"rackwright_scale_active{{{G}}}": 1,
    'up{instance="gpu09",job="node",state="maintenance"}': 0,
    f'node_textfile_mtime_seconds{{{M},file="/run/rackwright-metrics/backups/backups.prom"}}': 0,
    BACKUP: 0,
    **{f"patroni_{name}{{{P}}}": 1 for name in ("postgres_running", "replica", "postgres_streaming")},
    f"patroni_cluster_unlocked{{{P}}}": 0,
    f"rackwright_scale_rdma{{{G}}}": 1,
    f"rackwright_kubernetes_api_up{{{M}}}": 1,
    f'rackwright_kubernetes_node_ready{{{M},node="gpu01"}}': 1,
    f'rackwright_kubernetes_node_cordoned{{{M},node="gpu01"}}': 1,  # By hand.
    **{f'rackwright_kubernetes_node_ready{{instance="mgmt0{n}",job="node",node="gpu02"}}': 1 for n in (1, 2)},
    f'rackwright_slurm_controller_up{{{M},node="mgmt02"}}': 1,
    f"rackwright_slurm_database_up{{{M}}}": 1,
    f'rackwright_slurm_node_up{{{M},node="gpu01"}}': 1,
    f'rackwright_slurm_node_drained{{{M},node="gpu03",by="root",reason="by hand"}}': 1,
    **{f'probe_success{{instance="gpu0{n}",job="bmc"}}': 1 for n in (1, 2)},
    'probe_success{instance="leaf01",job="switch"}': 1,
    'probe_success{instance="ess01",job="appliance"}': 1,
    **{f"rackwright_fabric_{what}_missing{{{M},{FABRIC}}}": 0 for what in ("switches", "links")},
    **{f"rackwright_fabric_{what}_missing{{{G},{FABRIC}}}": 9 for what in ("switches", "links")},  # It is cut off.
    f"rackwright_repair_active{{{M}}}": 1,
}
GPU_ALERTS = {
    "GpuMissing": "missing",
    "GpuEccErrors": "ecc",
    "GpuMemoryFailed": "memory_failed",
    "GpuRemapPending": "remap_pending",
    "GpuNeedsReset": "reset",
    "GpuXid": "xid",
    "GpuDriverDown": "driver_down",
    "GpuThrottled": "throttled",
    "GpuFabricNotJoined": "fabric_manager",
    "GpuFabricUnhealthy": "fabric_health",
    "GpuUnreadable": "unreadable",
    "GpuEccOff": "ecc_off",
}
# The one alert that must fire, on what, and the series that differ. None takes a series away.
CASES = [
    ("NodeDown", "gpu01", {f"up{{{G}}}": 0, f'rackwright_kubernetes_node_ready{{{M},node="gpu01"}}': 0}),
    ("SystemDiskFull", "gpu01", {f'node_filesystem_avail_bytes{{{G},mountpoint="/"}}': 9}),
    *((name, "gpu01", {f'rackwright_gpu_fault{{{G},kind="{kind}"}}': 1}) for name, kind in GPU_ALERTS.items()),
    ("InfiniBandPortDown", "gpu01", {f'rackwright_port_active{{{G},device="mlx5_0"}}': 0}),
    ("InfiniBandPortDown", "mgmt01", {f"rackwright_planned_ports{{{M}}}": 1}),
    ("InfiniBandErrors", "gpu01", {f'rackwright_port_link_downed_total{{{G},device="mlx5_0"}}': "0+0.15x30"}),
    ("InfiniBandErrors", "gpu01", {f"rackwright_port_link_error_recovery_total{{{G}}}": "0+1x30"}),
    ("InfiniBandErrors", "gpu01", {f"rackwright_port_errors_received_total{{{G}}}": "0+1x30"}),
    ("SwitchLinkDown", "The fabric compute", {f"rackwright_fabric_links_missing{{{M},{FABRIC}}}": 1}),
    (
        *("SwitchMissing", "The fabric compute"),
        {f"rackwright_fabric_{what}_missing{{{M},{FABRIC}}}": 1 for what in ("switches", "links")},
    ),
    ("SwitchDown", "leaf01", {'probe_success{instance="leaf01",job="switch"}': 0}),
    ("BmcDown", "gpu01", {'probe_success{instance="gpu01",job="bmc"}': 0}),
    ("BmcNetworkDown", "The BMC network", {f'probe_success{{instance="gpu0{n}",job="bmc"}}': 0 for n in (1, 2)}),
    ("BmcEvent", "gpu01", {f'rackwright_bmc_event{{{G},event="Fan 1"}}': 1}),
    ("ApplianceDown", "ess01", {'probe_success{instance="ess01",job="appliance"}': 0}),
    ("DevicesUnwatched", "The blackbox exporter", {'up{instance="gpu01",job="bmc"}': 0}),
    ("IdleTestFailed", "gpu01", {f'rackwright_repair_test_failed{{{M},node="gpu01",cause="gpu.nvlink"}}': 1}),
    ("NodeInRepair", "gpu01", {f'rackwright_repair_handled{{{M},node="gpu01"}}': 1}),
    ("NodeNeedsPerson", "gpu01", {f'rackwright_repair_waiting{{{M},node="gpu01",cause="gpu.ecc"}}': 1}),
    ("NodeDeclining", "gpu01", {f'rackwright_repair_declining{{{M},node="gpu01",cause="nccl"}}': 1}),
    ("RepairStopped", "Repair", {f'rackwright_repair_stopped{{{M},cause="leaf01"}}': 4}),
    ("RepairDown", "Repair", {f"rackwright_repair_active{{{M}}}": 0}),
    ("SharedUnmounted", "gpu01", {f'node_filesystem_size_bytes{{{G},mountpoint="/shared"}}': None}),
    ("SharedFull", "The shared file system", {f'node_filesystem_avail_bytes{{{G},mountpoint="/shared"}}': 9}),
    ("ScaleDown", "gpu01", {f"rackwright_scale_active{{{G}}}": 0}),
    ("ScaleOnTcp", "gpu01", {f"rackwright_scale_rdma{{{G}}}": 0}),
    ("ScaleUnhealthy", "gpu01", {f'rackwright_scale_unsound{{{G},component="NETWORK"}}': 1}),
    ("MinioDown", "mgmt01", {'up{instance="mgmt01",job="minio"}': 0}),
    ("MinioDriveOffline", "MinIO", {'minio_cluster_drive_offline_total{instance="mgmt01",job="minio"}': 1}),
    ("KubernetesApiDown", "mgmt01", {f"rackwright_kubernetes_api_up{{{M}}}": 0}),
    ("EtcdDown", "mgmt01", {'up{instance="mgmt01",job="etcd"}': 0}),
    ("EtcdDown", "mgmt01", {'etcd_server_has_leader{instance="mgmt01",job="etcd"}': 0}),
    ("PostgresqlDown", "mgmt01", {f"up{{{P}}}": 0}),
    ("PostgresqlDown", "mgmt01", {f"patroni_postgres_running{{{P}}}": 0}),
    ("PostgresqlDown", "mgmt01", {f"patroni_cluster_unlocked{{{P}}}": 1}),
    ("PostgresqlNotStreaming", "mgmt01", {f"patroni_postgres_streaming{{{P}}}": 0}),
    ("BackupLate", "The site", {BACKUP: -27 * 3600}),
    ("BackupLate", "The site", {BACKUP: None, f"up{{{M}}}": None, f'up{{{M},backups="daily"}}': 1}),
    ("KubernetesNodeNotReady", "gpu01", {f'rackwright_kubernetes_node_ready{{{M},node="gpu01"}}': 0}),
    ("NodeCordoned", "gpu01", {f'rackwright_kubernetes_node_cordoned{{{M},node="gpu01",cause="gpu.xid"}}': 1}),
    ("NodeCordoned", "gpu01", {f'rackwright_slurm_node_drained{{{M},node="gpu01",by="root",cause="gpu.xid"}}': 1}),
    ("SlurmControllerDown", "mgmt02", {f'rackwright_slurm_controller_up{{{M},node="mgmt02"}}': 0}),
    ("SlurmDatabaseDown", "Slurm", {f"rackwright_slurm_database_up{{{M}}}": 0}),
    ("SlurmNodeDown", "gpu01", {f'rackwright_slurm_node_up{{{M},node="gpu01"}}': 0}),
    ("SlurmNodeDrained", "gpu01", {f'rackwright_slurm_node_drained{{{M},node="gpu01",by="slurm"}}': 1}),
    ("CordonRefused", "gpu01", {f'rackwright_cordon_refused{{{M},node="gpu01"}}': 1}),
    ("MetricsMissing", "gpu01", {'up{instance="gpu01",job="dcgm"}': 0}),
    ("MetricsMissing", "gpu01", {f"node_textfile_mtime_seconds{{{G}}}": 0}),
    ("MetricsMissing", "mgmt01", {f"rackwright_planned_gpus{{{M}}}": None}),
]


@pytest.fixture(scope="module")
def promtool():
    root = image.extracted(("base-files", "promtool"))
    (root / "tmp/alerts.yml").write_text(json.dumps(rules("https://manual.test/docs/", repairs=True)))

    def test(changes, **expected):
        values = {
            name: v if isinstance(v, str) else f"{v}+0x30" for name, v in (_HEALTHY | changes).items() if v is not None
        }
        case = {"interval": "1m", "input_series": [{"series": n, "values": v} for n, v in values.items()], **expected}
        (root / "tmp/test.yml").write_text(json.dumps({"rule_files": ["alerts.yml"], "tests": [case]}))
        command = ["unshare", f"--root={root}", "--wd=/tmp", "/usr/bin/promtool", "test", "rules", "test.yml"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert not done.returncode, done.stdout + done.stderr

    return test


def firing(*alerts, at="20m"):
    samples = [{"labels": f'{{alertname="{name}",instance="{part}"}}', "value": 1} for name, part in alerts]
    expression = 'count by (alertname, instance) (ALERTS{alertstate="firing"})'
    return [{"expr": expression, "eval_time": at, "exp_samples": samples}]


def test_a_sound_cluster_is_silent(promtool):
    promtool({}, promql_expr_test=firing())
    with pytest.raises(AssertionError, match="NodeDown"):
        promtool({}, promql_expr_test=firing(("NodeDown", "gpu01")))


@pytest.mark.parametrize(("name", "part", "changes"), CASES, ids=[case[0] for case in CASES])
def test_a_fault_fires_its_alert_and_no_other(promtool, name, part, changes):
    promtool(changes, promql_expr_test=firing((name, part)))


def test_a_link_that_goes_down_again_and_again_flaps(promtool):
    changes = {f'rackwright_port_link_downed_total{{{G},device="mlx5_0"}}': "0+1x30"}
    promtool(changes, promql_expr_test=firing(("InfiniBandErrors", "gpu01"), ("InfiniBandPortFlaps", "gpu01")))


def test_a_hard_fault_fires_at_once_and_names_the_gpu_and_the_remedy(promtool):
    labels = {"instance": "gpu01", "job": "node", "kind": "ecc", "pci": "0000:43:00.0"}
    expected = {
        "exp_labels": labels | {"code": "gpu.ecc", "severity": "critical", "cordon": "true"},
        "exp_annotations": {
            "summary": "gpu01 has uncorrectable ECC errors on a GPU at 0000:43:00.0",
            "remedy": REMEDIES["gpu.ecc"],
            "runbook_url": "https://manual.test/docs/fault-codes.md#gpu.ecc",
        },
    }
    promtool(
        {f'rackwright_gpu_fault{{{G},kind="ecc",pci="0000:43:00.0"}}': 1},
        alert_rule_test=[{"eval_time": "0m", "alertname": "GpuEccErrors", "exp_alerts": [expected]}],
    )


def test_a_fault_that_ended_while_prometheus_was_stopped_cordons_no_node(promtool):
    """No scrape marked its series as stale."""
    promtool({f'rackwright_gpu_fault{{{G},kind="ecc"}}': "1+0x18"}, promql_expr_test=firing())


def test_every_alert_has_a_case_and_a_place_in_the_manual():
    every = (*ALERTS, *REPAIR_ALERTS)
    assert {"InfiniBandPortFlaps", *(case[0] for case in CASES)} == {alert.name for alert in every}
    page = (ROOT / "docs/fault-codes.md").read_text()
    assert [alert.name for alert in every if f'id="{alert.code}"' not in page] == []
