"""Prometheus' scrape jobs for a set of targets."""

from typing import Any

import jwt

_YEAR_2100 = 4102444800


def _statics(addresses: dict[str, str], labels: dict[str, dict[str, str]]) -> list[dict[str, Any]]:
    """A series bears the name of its node, and no address."""
    return [
        {"targets": [address], "labels": {"instance": name, **labels.get(name, {})}}
        for name, address in sorted(addresses.items())
    ]


def jobs(targets: dict[str, dict[str, str]], folder: str, labels: dict[str, dict[str, str]]) -> list[dict[str, Any]]:
    """``labels`` has those of each node's own series."""
    own: dict[str, dict[str, Any]] = {
        "minio": {
            "scheme": "https",
            "metrics_path": "/minio/v2/metrics/cluster",
            "scrape_interval": "60s",
            "authorization": {"credentials_file": f"{folder}/minio.token"},
            "tls_config": {"ca_file": f"{folder}/ca.crt"},
        },
        "patroni": {"scheme": "https", "tls_config": {"ca_file": "/etc/rackwright/postgresql/members-ca.crt"}},
    }
    return [
        {"job_name": job, "static_configs": _statics(addresses, labels if job == "node" else {}), **own.get(job, {})}
        for job, addresses in sorted(targets.items())
        if addresses
    ]


def minio_token(user: str, key: str) -> str:
    """It is the same at every converge, and ends with the user's key."""
    return jwt.encode({"exp": _YEAR_2100, "sub": user, "iss": "prometheus"}, key, algorithm="HS256")
