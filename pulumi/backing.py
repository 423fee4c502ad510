"""What a service needs to keep its data in PostgreSQL and S3, to know its callers, and to serve TLS.

Its namespace, database and secret have its name.
"""

import hashlib
import json

import pulumi
from pulumi_kubernetes.core.v1 import ConfigMap, Namespace, Secret
from site_part import RESTRICTED, Component, Site

from rackwright.plan.kubernetes import control_planes
from rackwright.plan.names import fqdn
from rackwright.state.secrets import DATABASES

# libpq tries each host until it finds the primary, and gives a dead one up within seconds.
_TO_THE_PRIMARY = (
    "target_session_attrs=read-write&connect_timeout=5&keepalives_idle=5&keepalives_interval=2&tcp_user_timeout=10000"
)
QUICK_DNS = {"options": [{"name": "ndots", "value": "2"}, {"name": "timeout", "value": "2"}]}
"""S3's name takes one query, which is soon given up if it went to a CoreDNS pod on a dead node."""


def _digest(values: dict[str, str]) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


class Backing:
    def __init__(self, owner: Component, site: Site, name: str) -> None:
        plan = site.plan
        certificate = site.server_certificate(name)
        keys = site.s3_key(f"s3_{name}") | {"PGPASSWORD": site.secret(DATABASES[name])}
        holders = {"tokens.json": json.dumps(site.token_holders(), indent=0, sort_keys=True)}
        self.namespace = owner.add(Namespace, name, labels=RESTRICTED)
        self.parts = [
            owner.add(Secret, name, self.namespace, string_data=keys),
            owner.add(Secret, "tls", self.namespace, string_data=certificate),
            owner.add(ConfigMap, "site-ca", self.namespace, data={"ca.crt": site.ca_certificate}),
            owner.add(ConfigMap, "tokens", self.namespace, data=holders),
        ]
        hosts = ",".join(fqdn(plan.cluster, host.name) for host in plan.database_nodes)
        addresses = ",".join(str(host.addresses["management"]) for host in plan.database_nodes)
        self.database = f"{name}@/{name}?host={hosts}&hostaddr={addresses}&{_TO_THE_PRIMARY}"
        """It needs no DNS, of which a pod may have died with the primary."""
        self.replicas = min(2, len(control_planes(plan)))
        """Kubernetes takes a minute to give a node up, so a second pod must be serving by then."""
        self.environment = site.s3_environment() | {"PGSSLMODE": "verify-full", "PGSSLROOTCERT": "/etc/site/ca.crt"}
        self.annotations = {"rackwright/keys": pulumi.Output.all(**keys, **holders, **certificate).apply(_digest)}
        """For its pods, which read keys and tokens only when they start."""
