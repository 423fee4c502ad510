"""The metadata service, by its chart. Volumes and lineage are in S3 and PostgreSQL, and its pods hold nothing."""

import pulumi
import pulumi_kubernetes as k8s
from backing import QUICK_DNS, Backing
from cluster_dns import ClusterDns
from site_part import CHARTS, CONTROL_PLANE, CONTROL_PLANE_TOLERATIONS, MOVES_SOON, Component, Site, forced

from rackwright.plan import door
from rackwright.plan.s3 import METADATA

NAME = "metadata"
METADATA_URL = f"https://{NAME}.{NAME}.svc:8750"


class Metadata(Component):
    def __init__(self, site: Site, provider: k8s.Provider, dns: ClusterDns) -> None:
        super().__init__(NAME, provider)
        backing = Backing(self, site, NAME)
        outside = door.urls(site.plan).get("objects")
        values = {
            "image": site.images[NAME],
            "database": f"postgresql://{backing.database}",
            "store": f"s3://{METADATA}",
            "secret": NAME,
            "tlsSecret": "tls",
            "replicas": backing.replicas,
            "caConfigMap": "site-ca",
            "tokensConfigMap": "tokens",
            "env": backing.environment | ({"RWMETA_OUTSIDE_S3_URL": outside} if outside else {}),
            "podAnnotations": backing.annotations,
            "dnsConfig": QUICK_DNS,
            "nodeSelector": CONTROL_PLANE,
            "tolerations": [*CONTROL_PLANE_TOLERATIONS, *MOVES_SOON],
        }
        options = pulumi.ResourceOptions(parent=self, depends_on=[*backing.parts, dns.service], transforms=[forced])
        k8s.helm.v4.Chart(NAME, chart=str(CHARTS / "metadata"), namespace=NAME, values=values, opts=options)
        self.register_outputs({"url": METADATA_URL})
