"""The alerts. Each has a fault code, and so the remedy that validation gives."""

from dataclasses import dataclass, replace
from typing import Any

from rackwright.acceptance.checks.codes import REMEDIES
from rackwright.acceptance.checks.recovery import LATE_HOURS
from rackwright.node.watchers.watch import MILD


@dataclass(frozen=True)
class Alert:
    name: str
    code: str
    query: str
    summary: str
    """What follows the node's name."""
    after: str = "2m"
    severity: str = "critical"
    cordons: bool = False

    def rule(self, manual_url: str) -> dict[str, Any]:
        return {
            "alert": self.name,
            "expr": self.query,
            "for": self.after,
            "labels": {"code": self.code, "severity": self.severity} | ({"cordon": "true"} if self.cordons else {}),
            "annotations": {
                "summary": "{{ $labels.instance }} " + self.summary,
                "remedy": REMEDIES[self.code],
                "runbook_url": f"{manual_url.rstrip('/')}/fault-codes.md#{self.code}",
            },
        }


def _gpu(name: str, kind: str, what: str, after: str = "0s") -> Alert:
    """After a restart, Prometheus takes the last sample of a fault that ended meanwhile as current for five minutes."""
    fault, where = f'rackwright_gpu_fault{{kind="{kind}"}}', "{{ with $labels.pci }} at {{ . }}{{ end }}"
    query, cordons = f"{fault} and time() - timestamp({fault}) < 45", kind not in MILD
    return Alert(name, f"gpu.{kind}", query, what + where, after, "critical" if cordons else "warning", cordons)


def _warning(name: str, code: str, query: str, summary: str, after: str = "10m") -> Alert:
    return Alert(name, code, query, summary, after, "warning")


def _of_member(query: str) -> str:
    """Each control plane tells of every node. The alert is that node's, and comes once."""
    once = f"max by (node, cause) ({query})"  # Prometheus refuses a replacement that makes two series alike.
    return f'max by (instance, cause) (label_replace({once}, "instance", "$1", "node", "(.+)"))'


def _of_fabric(metric: str) -> str:
    """Each subnet manager's node counts, and the one that sees the most is right."""
    return f'label_replace(min by (fabric) (rackwright_fabric_{metric}), "instance", "The fabric $1", "fabric", "(.+)")'


def _used(selector: str) -> str:
    return f"1 - node_filesystem_avail_bytes{selector} / node_filesystem_size_bytes{selector}"


_UP = 'and on (instance) up{job="node"} == 1'
_ERRORS = " or ".join(
    f"increase(rackwright_port_{name}_total[15m]) > {most}"
    for name, most in (("link_downed", 1), ("link_error_recovery", 1), ("errors_received", 10))
)
SHARED_USED = f"max(({_used('')}) and on (instance, mountpoint) rackwright_planned_mount)"
ACTIVE_PORTS = "sum by (instance) (rackwright_port_active)"
_ROOT_USED = _used('{mountpoint="/"}')
_WRITTEN = 'node_textfile_mtime_seconds{file!~".*backups.prom"}'  # A backup can take long.
_BACKUP_LATE = (
    f"time() - max by (part) (rackwright_backup_time_seconds) > {LATE_HOURS * 3600} "
    'or (absent(rackwright_backup_time_seconds) and on () count(up{backups="daily"}))'
)
_LOST_SWITCHES, _BMCS = _of_fabric("switches_missing"), 'probe_success{job="bmc"}'
_NO_BMC = f"max({_BMCS}) == 0"
ALERTS = (
    Alert("NodeDown", "host.unreachable", 'up{job="node", state!="maintenance"} == 0', "does not answer"),
    _warning("SystemDiskFull", "host.disk", f"{_ROOT_USED} > 0.9", "has filled 90% of its system disk"),
    _gpu("GpuMissing", "missing", "has lost a GPU"),
    _gpu("GpuEccErrors", "ecc", "has uncorrectable ECC errors on a GPU"),
    _gpu("GpuMemoryFailed", "memory_failed", "has GPU memory that cannot be repaired"),
    _gpu("GpuRemapPending", "remap_pending", "has a row remap pending on a GPU"),
    _gpu("GpuNeedsReset", "reset", "must reset a GPU"),
    _gpu("GpuXid", "xid", "has logged an Xid of the hardware"),
    _gpu("GpuDriverDown", "driver_down", "gets no GPU from its driver", after="30s"),
    # A GPU takes some time to join its fabric after a boot, and routes recover by themselves.
    _gpu("GpuFabricNotJoined", "fabric_manager", "has a GPU outside its NVLink fabric", after="5m"),
    _gpu("GpuFabricUnhealthy", "fabric_health", "has an unhealthy NVLink fabric", after="2m"),
    _gpu("GpuUnreadable", "unreadable", "gives no reading of a GPU's health", after="5m"),
    _gpu("GpuEccOff", "ecc_off", "has ECC off on a GPU", after="5m"),
    _gpu("GpuThrottled", "throttled", "has a throttled GPU", after="5m"),
    Alert(
        "InfiniBandPortDown",
        "fabric.missing",
        "rackwright_port_active == 0 or (rackwright_planned_ports > 0 unless on (instance) rackwright_port_active)",
        "has no active InfiniBand link{{ with $labels.device }} on {{ . }}{{ end }}",
    ),
    _warning("InfiniBandErrors", "fabric.errors", _ERRORS, "counts link errors on {{ $labels.device }}", "0s"),
    Alert("SwitchMissing", "fabric.incomplete", f"{_LOST_SWITCHES} > 0", "lacks {{ $value }} of its switches", "5m"),
    _warning(
        "SwitchLinkDown",
        "fabric.incomplete",
        f"{_of_fabric('links_missing')} > 0 unless {_LOST_SWITCHES} > 0",
        "lacks {{ $value }} of the links between its switches",
        "5m",
    ),
    _warning("SwitchDown", "switch.unreachable", 'probe_success{job="switch"} == 0', "does not answer SSH"),
    _warning(
        "BmcDown", "bmc.unreachable", f"{_BMCS} == 0 unless on () {_NO_BMC}", "has a BMC that does not answer", "15m"
    ),
    _warning(
        "BmcNetworkDown",
        "bmc.no_route",
        f'label_replace({_NO_BMC}, "instance", "The BMC network", "", "")',
        "cannot be reached from a management node",
        "15m",
    ),
    _warning("BmcEvent", "bmc.event", "rackwright_bmc_event", "has logged {{ $labels.event }}", "0s"),
    Alert("ApplianceDown", "scale.server_down", 'probe_success{job="appliance"} == 0', "does not answer a ping", "5m"),
    Alert(
        "SharedUnmounted",
        "storage.unmounted",
        "rackwright_planned_mount unless on (instance, mountpoint) node_filesystem_size_bytes",
        "does not have {{ $labels.mountpoint }}",
        "5m",
    ),
    _warning(
        "SharedFull",
        "scale.full",
        f'label_replace({SHARED_USED} > 0.9, "instance", "The shared file system", "", "")',
        "is 90% full",
    ),
    Alert("ScaleDown", "scale.down", "rackwright_scale_active == 0", "has no active Storage Scale daemon", "5m"),
    _warning("ScaleOnTcp", "scale.tcp", "rackwright_scale_rdma == 0", "runs Storage Scale without RDMA"),
    _warning("ScaleUnhealthy", "scale.health", "rackwright_scale_unsound", "has an unhealthy {{ $labels.component }}"),
    Alert("MinioDown", "minio.down", f'up{{job="minio"}} == 0 {_UP}', "has no MinIO that answers"),
    _warning(
        "MinioDriveOffline",
        "minio.drive",
        'label_replace(max(minio_cluster_drive_offline_total) > 0, "instance", "MinIO", "", "")',
        "has drives offline",
        "5m",
    ),
    Alert("KubernetesApiDown", "kubernetes.down", "rackwright_kubernetes_api_up == 0", "does not reach the API"),
    Alert(
        "EtcdDown",
        "kubernetes.down",
        'up{job="etcd"} == 0 or etcd_server_has_leader == 0',
        "has no etcd member with a leader",
    ),
    Alert(
        "PostgresqlDown",
        "postgresql.down",
        'up{job="patroni"} == 0 or patroni_postgres_running == 0 or patroni_cluster_unlocked == 1',
        "has no PostgreSQL that runs under a primary",
    ),
    _warning(
        "PostgresqlNotStreaming",
        "postgresql.standby",
        "patroni_replica == 1 and patroni_postgres_streaming == 0",
        "has a standby that does not stream from the primary",
        "5m",
    ),
    Alert(
        "BackupLate",
        "backups.late",
        f'label_replace({_BACKUP_LATE}, "instance", "The site", "", "")',
        f"has no daily backup{{{{ with $labels.part }}}} of {{{{ . }}}}{{{{ end }}}} from the last {LATE_HOURS} hours",
        "15m",
    ),
    Alert(
        "KubernetesNodeNotReady",
        "kubernetes.not_ready",
        f"{_of_member('rackwright_kubernetes_node_ready')} == 0 {_UP}",
        "is not Ready",
        "5m",
    ),
    Alert(
        "SlurmControllerDown",
        "slurm.controller",
        _of_member("rackwright_slurm_controller_up") + " == 0",
        "has no slurmctld that answers",
    ),
    _warning(
        "SlurmDatabaseDown",
        "slurm.database",
        'label_replace(max(rackwright_slurm_database_up) == 0, "instance", "Slurm", "", "")',
        "does not reach its accounting database",
        "5m",
    ),
    Alert(
        "SlurmNodeDown",
        "slurm.node_down",
        f"{_of_member('rackwright_slurm_node_up')} == 0 {_UP}",
        "is down in Slurm",
        "5m",
    ),
    _warning(
        "SlurmNodeDrained",
        "slurm.node_drained",
        _of_member('rackwright_slurm_node_drained{by="slurm"}') + " == 1",
        "was drained by Slurm itself",
        "0s",
    ),
    _warning(
        "NodeCordoned",
        "monitoring.cordoned",
        _of_member('rackwright_kubernetes_node_cordoned{cause!=""} or rackwright_slurm_node_drained{cause!=""}')
        + " == 1",
        "is cordoned for {{ $labels.cause }}",
        "0s",
    ),
    Alert(
        "CordonRefused",
        "monitoring.cordon_limit",
        _of_member("rackwright_cordon_refused"),
        "has a hard fault and still gets jobs, since no more nodes may be cordoned",
        "30s",
    ),
    _warning(
        "DevicesUnwatched",
        "monitoring.down",
        'label_replace(min(up{job=~"bmc|switch|appliance"}) == 0, "instance", "The blackbox exporter", "", "")',
        "does not answer, so BMCs, switches and the appliance are not watched",
    ),
    _warning(
        "MetricsMissing",
        "monitoring.no_metrics",
        f'(max by (instance) (up{{job=~"dcgm|faults"}} == 0 or time() - {_WRITTEN} > 600) '
        f'or max by (instance) (up{{job="node"}} unless on (instance) rackwright_planned_gpus)) {_UP}',
        "gives only some of its metrics",
        "5m",
    ),
)


_REPAIRED = ("NodeDown", "InfiniBandPortDown", "SharedUnmounted", "ScaleDown")
"""Where a service repairs and returns the node, these cordon it too."""
REPAIR_ALERTS = (
    Alert(
        "InfiniBandPortFlaps",
        "link.flaps",
        "increase(rackwright_port_link_downed_total[15m]) > 3",
        "has a link that keeps going down on {{ $labels.device }}",
        "0s",
        cordons=True,
    ),
    Alert(
        "IdleTestFailed",
        "repair.test_failed",
        _of_member("rackwright_repair_test_failed"),
        "has failed a test with {{ $labels.cause }}",
        "0s",
        cordons=True,
    ),
    Alert("NodeInRepair", "repair.handled", _of_member("rackwright_repair_handled"), "is in repair", "0s", "none"),
    Alert(
        "NodeNeedsPerson",
        "repair.needs_person",
        _of_member("rackwright_repair_waiting"),
        "stays out of service for {{ $labels.cause }}",
        "0s",
    ),
    Alert(
        "RepairStopped",
        "repair.stopped",
        'label_replace(max by (cause) (rackwright_repair_stopped), "instance", "Repair", "", "")',
        "has stopped for {{ $labels.cause }}",
        "1m",
    ),
    Alert(
        "RepairDown",
        "repair.down",
        'label_replace(absent(rackwright_repair_active == 1), "instance", "Repair", "", "")',
        "is active on no management node",
        "10m",
    ),
    _warning(
        "NodeDeclining",
        "repair.declining",
        _of_member("rackwright_repair_declining"),
        "is slower than it was: {{ $labels.cause }}",
        "0s",
    ),
)


def rules(manual_url: str, repairs: bool = False) -> dict[str, Any]:
    repaired = (replace(alert, cordons=alert.cordons or alert.name in _REPAIRED) for alert in ALERTS)
    chosen = (*repaired, *REPAIR_ALERTS) if repairs else ALERTS
    urgent = [alert for alert in chosen if alert.cordons and alert.code.startswith("gpu.")]
    groups = [
        {"name": "rackwright", "rules": [alert.rule(manual_url) for alert in chosen if alert not in urgent]},
        {"name": "rackwright-gpu-faults", "interval": "3s", "rules": [alert.rule(manual_url) for alert in urgent]},
    ]
    return {"groups": groups}
