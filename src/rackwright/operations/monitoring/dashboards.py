"""Grafana's dashboards."""

from typing import Any, NamedTuple

from rackwright.operations.monitoring.alerts import ACTIVE_PORTS, SHARED_USED


class Panel(NamedTuple):
    title: str
    query: str
    unit: str = "short"


_OF = '{instance=~"$node"}'
DASHBOARDS = {
    "Cluster": (
        Panel("Nodes that answer", 'sum(up{job="node"})'),
        Panel("Alerts that fire", 'count(ALERTS{alertstate="firing"}) or vector(0)'),
        Panel("Nodes that are Ready", "sum(max by (node) (rackwright_kubernetes_node_ready))"),
        Panel("Cordoned nodes", "sum(max by (node) (rackwright_kubernetes_node_cordoned))"),
        *(
            Panel(
                f"Slurm's {state} jobs",
                f'max(sum by (instance) (rackwright_slurm_jobs{{state="{state}"}})) '
                "or 0 * max(rackwright_slurm_node_up)",
            )
            for state in ("running", "pending")
        ),
        Panel("Slurm's drained nodes", "sum(max by (node) (rackwright_slurm_node_drained))"),
        Panel("GPU use", "avg(DCGM_FI_DEV_GPU_UTIL)", "percent"),
        Panel("Shared file system, used", SHARED_USED, "percentunit"),
        Panel("Storage Scale daemons that are active", "sum(rackwright_scale_active)"),
        Panel("MinIO, free", "max(minio_cluster_capacity_usable_free_bytes)", "bytes"),
        Panel("MinIO drives offline", "max(minio_cluster_drive_offline_total)"),
        Panel(
            "Hit rate of the racks' caches",
            'sum(rate(rackwright_blob_cache_bytes_total{result="hit"}[5m])) '
            "/ sum(rate(rackwright_blob_cache_bytes_total[5m]))",
            "percentunit",
        ),
        Panel("Size of etcd", "max(etcd_mvcc_db_total_size_in_bytes)", "bytes"),
    ),
    "Nodes": (
        Panel("GPU use", f"avg by (instance) (DCGM_FI_DEV_GPU_UTIL{_OF})", "percent"),
        Panel("Hottest GPU", f"max by (instance) (DCGM_FI_DEV_GPU_TEMP{_OF})", "celsius"),
        Panel("GPU power", f"sum by (instance) (DCGM_FI_DEV_POWER_USAGE{_OF})", "watt"),
        Panel("GPU faults", f"max by (instance) (rackwright_gpu_faults{_OF})"),
        Panel("Active InfiniBand ports", f"{ACTIVE_PORTS} and on (instance) up{_OF}"),
        Panel(
            "InfiniBand, sent",
            f"sum by (instance) (rate(rackwright_port_sent_bytes_total{_OF}[2m]))",
            "Bps",
        ),
        Panel(
            "CPU use",
            '1 - avg by (instance) (rate(node_cpu_seconds_total{mode="idle",instance=~"$node"}[2m]))',
            "percentunit",
        ),
        Panel("Memory available", f"node_memory_MemAvailable_bytes{_OF}", "bytes"),
    ),
}
_SOURCE = {"type": "prometheus", "uid": "${source}"}
_CHOICES = [
    {"name": "source", "type": "datasource", "query": "prometheus"},
    {
        "name": "node",
        "type": "query",
        "datasource": _SOURCE,
        "query": 'label_values(up{job="node"}, instance)',
        "refresh": 1,
        "multi": True,
        "includeAll": True,
        "allValue": ".+",
    },
]


def _panel(index: int, panel: Panel) -> dict[str, Any]:
    legend = "{{instance}}" if "$node" in panel.query else panel.title
    return {
        "id": index + 1,
        "type": "timeseries",
        "title": panel.title,
        "datasource": _SOURCE,
        "gridPos": {"x": index % 2 * 12, "y": index // 2 * 8, "w": 12, "h": 8},
        "fieldConfig": {"defaults": {"unit": panel.unit}, "overrides": []},
        "targets": [{"refId": "A", "expr": panel.query, "legendFormat": legend}],
    }


def dashboard(name: str) -> dict[str, Any]:
    panels = DASHBOARDS[name]
    return {
        "uid": f"rackwright-{name.lower()}",
        "title": f"Rackwright: {name}",
        "schemaVersion": 39,
        "time": {"from": "now-6h", "to": "now"},
        "refresh": "1m",
        "templating": {"list": _CHOICES if any("$node" in panel.query for panel in panels) else _CHOICES[:1]},
        "panels": [_panel(index, panel) for index, panel in enumerate(panels)],
    }
