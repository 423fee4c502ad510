"""Prometheus' scrape jobs for a set of targets."""

from typing import Any

import jwt

_YEAR_2100 = 4102444800
_PROBED, _BLACKBOX = ("bmc", "switch", "appliance"), "127.0.0.1:9115"


def _statics(addresses: dict[str, str], labels: dict[str, dict[str, str]]) -> list[dict[str, Any]]:
    """A series bears the name of its node, and no address."""
    return [
        {"targets": [address], "labels": {"instance": name, **labels.get(name, {})}}
        for name, address in sorted(addresses.items())
    ]


def _probing(addresses: dict[str, str]) -> dict[str, Any]:
    """The blackbox exporter is asked about each address."""
    return {
        "scrape_interval": "60s",
        "metrics_path": "/probe",
        "params": {"module": ["tcp" if any(":" in address for address in addresses.values()) else "icmp"]},
        "relabel_configs": [
            {"source_labels": ["__address__"], "target_label": "__param_target"},
            {"target_label": "__address__", "replacement": _BLACKBOX},
        ],
        "metric_relabel_configs": [{"source_labels": ["__name__"], "regex": "probe_success", "action": "keep"}],
    }


def jobs(targets: dict[str, dict[str, str]], folder: str, labels: dict[str, dict[str, str]]) -> list[dict[str, Any]]:
    """``labels`` has those of each node's own series."""
    of_faults = {"source_labels": ["__name__"], "regex": "rackwright_gpu_fault"}
    own: dict[str, dict[str, Any]] = {
        "node": {"metric_relabel_configs": [of_faults | {"action": "drop"}]},
        # A cordon waits for these, so they are asked for more often than the rest. A sound node has none to store.
        "faults": {
            "scrape_interval": "5s",
            "params": {"collect[]": ["textfile"]},
            "metric_relabel_configs": [of_faults | {"action": "keep"}],
        },
        "minio": {
            "scheme": "https",
            "metrics_path": "/minio/v2/metrics/cluster",
            "scrape_interval": "60s",
            "authorization": {"credentials_file": f"{folder}/minio.token"},
            "tls_config": {"ca_file": f"{folder}/ca.crt"},
        },
        "patroni": {"scheme": "https", "tls_config": {"ca_file": "/etc/rackwright/postgresql/members-ca.crt"}},
        **{job: _probing(targets.get(job, {})) for job in _PROBED},
    }
    return [
        {"job_name": job, "static_configs": _statics(addresses, labels if job == "node" else {}), **own.get(job, {})}
        for job, addresses in sorted({"faults": targets.get("node", {}), **targets}.items())
        if addresses
    ]


def minio_token(user: str, key: str) -> str:
    """It is the same at every converge, and ends with the user's key."""
    return jwt.encode({"exp": _YEAR_2100, "sub": user, "iss": "prometheus"}, key, algorithm="HS256")
