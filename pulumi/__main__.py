"""Everything inside a site's Kubernetes, from the same description as the hosts."""

import json
import os

import pulumi
import pulumi_kubernetes as k8s
from cluster_dns import ClusterDns
from device_plugins import DevicePlugins
from kueue import Kueue
from metadata_service import Metadata
from mlflow_server import Mlflow
from ownership import Ownership
from probes import Probes
from site_part import Site
from team import Team

from rackwright.base.errors import RackwrightError
from rackwright.operations.deploy.access import SITE_VARIABLE, lasting_kubeconfig
from rackwright.operations.deploy.stack import RENDER_VARIABLE
from rackwright.plan import kubernetes, make_plan
from rackwright.site import InvalidSiteError, load_site


def read_site() -> Site:
    if SITE_VARIABLE not in os.environ:
        raise pulumi.RunError(f"{SITE_VARIABLE} is not set. Use `rackwright pulumi SITE up`.")
    plan = make_plan(load_site(os.environ[SITE_VARIABLE]))
    if plan.cluster.name != pulumi.get_stack():
        raise pulumi.RunError(f"the stack {pulumi.get_stack()} is not that of the site {plan.cluster.name}")
    if not plan.deploys:
        raise pulumi.RunError(f"{plan.cluster.name} has no kubernetes section, or that layer is not managed")
    return Site.of(plan)


def deploy(site: Site) -> None:
    folder = os.environ.get(RENDER_VARIABLE)
    provider = k8s.Provider(
        "site",
        kubeconfig="" if folder else json.dumps(lasting_kubeconfig(site.plan, site.kubernetes_ca)),
        render_yaml_to_directory=folder,
        cluster_identifier=site.plan.cluster.name,  # Without it, another kubeconfig would replace every resource.
        enable_config_map_mutable=True,
        enable_secret_mutable=True,
    )
    dns = ClusterDns(site, provider)
    DevicePlugins(site, provider)
    kueue = Kueue(site, provider)
    Mlflow(site, provider, dns)
    Metadata(site, provider, dns)
    Probes(site, provider, kueue)
    ownership = Ownership(site, provider)
    teams = {name: Team(site, provider, kueue, ownership, name).namespace for name in site.plan.cluster.teams}
    pulumi.export("api", kubernetes.api_url(site.plan))
    pulumi.export("namespaces", teams)


try:
    deploy(read_site())
except (RackwrightError, InvalidSiteError) as error:
    raise pulumi.RunError(str(error)) from None
