"""CoreDNS, with the names of the site's services, so that pods find them whatever the site's DNS knows."""

import pulumi_kubernetes as k8s
from pulumi_kubernetes.apps.v1 import Deployment
from pulumi_kubernetes.core.v1 import ConfigMap, Service, ServiceAccount
from pulumi_kubernetes.rbac.v1 import ClusterRole, ClusterRoleBinding
from site_part import Component, Site, on_control_planes, unprivileged, workload

from rackwright.plan import Plan, kubernetes
from rackwright.plan.requests import dns_records

NAME, NAMESPACE = "coredns", "kube-system"
_PORT = 5353  # It needs no privilege.


def corefile(plan: Plan) -> str:
    gpu_nodes = {str(address) for h in plan.hosts.values() if h.role == "gpu" for address in h.addresses.values()}
    hosts = [f"    {r['address']} {r['name']}" for r in dns_records(plan) if r["address"] not in gpu_nodes]
    servers = " ".join(map(str, plan.cluster.dns_servers))
    lines = ["errors", "health", "ready", "reload", "loadbalance", "prometheus :9153"]
    # A short life for "no such name": a job's ranks ask for each other before all are there.
    lines.append("kubernetes cluster.local in-addr.arpa ip6.arpa {\n    ttl 2\n  }")
    lines.append("\n".join(["hosts {", *hosts, "    fallthrough", "  }"]))
    if servers:
        lines.append(f"forward . {servers}")
    return f".:{_PORT} {{\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


class ClusterDns(Component):
    def __init__(self, site: Site, provider: k8s.Provider) -> None:
        super().__init__("dns", provider)
        plan, watch = site.plan, ["list", "watch"]
        account = self.add(ServiceAccount, NAME, NAMESPACE)
        rules = [
            {"api_groups": [""], "resources": ["endpoints", "services", "pods", "namespaces"], "verbs": watch},
            {"api_groups": ["discovery.k8s.io"], "resources": ["endpointslices"], "verbs": watch},
        ]
        role = self.add(ClusterRole, NAME, rules=rules)
        binding = self.add(
            ClusterRoleBinding,
            NAME,
            role_ref={"api_group": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": NAME},
            subjects=[{"kind": "ServiceAccount", "name": NAME, "namespace": NAMESPACE}],
        )
        config = self.add(ConfigMap, NAME, NAMESPACE, data={"Corefile": corefile(plan)})
        container = {
            "image": site.images["coredns"],
            "args": ["-conf", "/etc/coredns/Corefile"],
            "volume_mounts": [{"name": "config", "mount_path": "/etc/coredns", "read_only": True}],
            "resources": {"requests": {"cpu": "100m", "memory": "70Mi"}},
            "readiness_probe": {"http_get": {"path": "/ready", "port": 8181}, "period_seconds": 3},
            "liveness_probe": {"http_get": {"path": "/health", "port": 8080}, "timeout_seconds": 5},
            # The vendor's program has this capability as a file's, and does not start without it.
            "security_context": unprivileged(capabilities={"drop": ["ALL"], "add": ["NET_BIND_SERVICE"]}),
        }
        spec = workload(
            NAME,
            container,
            service_account_name=NAME,
            automount_service_account_token=True,
            priority_class_name="system-cluster-critical",
            dns_policy="Default",
            volumes=[{"name": "config", "config_map": {"name": NAME}}],
            **on_control_planes(NAME),
        )
        replicas = min(2, len(kubernetes.control_planes(plan)))
        self.add(
            Deployment, NAME, NAMESPACE, spec={**spec, "replicas": replicas}, after=[account, role, binding, config]
        )
        ports = [{"name": p.lower(), "protocol": p, "port": 53, "target_port": _PORT} for p in ("UDP", "TCP")]
        address = str(kubernetes.dns_address(plan))
        selector = spec["selector"]["match_labels"]
        self.service = self.add(
            Service, "kube-dns", NAMESPACE, spec={"cluster_ip": address, "selector": selector, "ports": ports}
        )
        self.register_outputs({"address": address})
