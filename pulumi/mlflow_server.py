"""MLflow, with its runs in PostgreSQL and its artifacts in S3, and a workspace for each team."""

import pulumi_kubernetes as k8s
from backing import QUICK_DNS, Backing
from cluster_dns import ClusterDns
from pulumi_kubernetes.apps.v1 import Deployment
from pulumi_kubernetes.core.v1 import Service
from site_part import (
    CONTROL_PLANE_TOLERATIONS,
    MOVES_SOON,
    Component,
    Site,
    environment,
    on_control_planes,
    unprivileged,
    workload,
)

from rackwright.plan.names import fqdn
from rackwright.plan.s3 import MLFLOW

NAME, PORT = "mlflow", 5000
TRACKING_URI = f"https://{NAME}.{NAME}.svc:{PORT}"


class Mlflow(Component):
    def __init__(self, site: Site, provider: k8s.Provider, dns: ClusterDns) -> None:
        super().__init__(NAME, provider)
        backing = Backing(self, site, NAME)
        settings = backing.environment | {
            "MLFLOW_BACKEND_STORE_URI": f"postgresql://{backing.database}",
            "MLFLOW_DISABLE_TELEMETRY": "true",
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
            "RACKWRIGHT_TOKENS_FILE": "/etc/tokens/tokens.json",
        }
        outside = fqdn(site.plan.cluster, NAME)
        names = (
            NAME,
            f"{NAME}.{NAME}",
            f"{NAME}.{NAME}.svc",
            f"{NAME}.{NAME}.svc.cluster.local",
            "localhost",
            "127.0.0.1",
        )
        health = {"http_get": {"path": "/health", "port": PORT, "scheme": "HTTPS"}, "timeout_seconds": 10}
        container = {
            "image": site.images[NAME],
            "command": ["python", "-m", "mlflow_gate", "server", "--host=0.0.0.0", f"--port={PORT}", "--workers=1"],
            "args": [
                "--uvicorn-opts=--ssl-certfile=/etc/tls/tls.crt --ssl-keyfile=/etc/tls/tls.key",
                f"--artifacts-destination=s3://{MLFLOW}",
                f"--allowed-hosts={outside},{','.join(f'{name}:*' for name in (outside, *names))}",
                f"--cors-allowed-origins=https://{outside}",
                "--enable-workspaces",
                "--app-name=rackwright",
            ],
            "env": environment(settings),
            "env_from": [{"secret_ref": {"name": NAME}}],
            "working_dir": "/tmp",
            "volume_mounts": [
                {"name": "site-ca", "mount_path": "/etc/site", "read_only": True},
                {"name": "tokens", "mount_path": "/etc/tokens", "read_only": True},
                {"name": "tls", "mount_path": "/etc/tls", "read_only": True},
            ],
            "resources": {"requests": {"cpu": "100m", "memory": "512Mi"}},
            "startup_probe": {**health, "period_seconds": 2, "failure_threshold": 300},
            "liveness_probe": {**health, "period_seconds": 30},
            "security_context": unprivileged(),
        }
        spec = workload(
            NAME,
            container,
            annotations=backing.annotations,
            volumes=[
                *({"name": name, "config_map": {"name": name}} for name in ("site-ca", "tokens")),
                {"name": "tls", "secret": {"secret_name": "tls"}},
            ],
            dns_config=QUICK_DNS,
            enable_service_links=False,  # One would be MLFLOW_PORT, which MLflow takes for its own.
            **on_control_planes(NAME) | {"tolerations": [*CONTROL_PLANE_TOLERATIONS, *MOVES_SOON]},
        )
        spec["replicas"] = backing.replicas
        self.add(Deployment, NAME, backing.namespace, spec=spec, after=[*backing.parts, dns.service])
        self.add(
            Service,
            NAME,
            backing.namespace,
            spec={"selector": spec["selector"]["match_labels"], "ports": [{"port": PORT}]},
        )
        self.register_outputs({"tracking_uri": TRACKING_URI})
