"""Made-up evidence of Kubernetes, and ways to spoil it."""

from rackwright.plan import door, kubernetes


def sound(plan):
    hosts, evidence, nodes = plan.in_service(), {}, {}
    for host in hosts:
        devices = {"nvidia.com/gpu": 8, "rdma/compute": 63} if host.role == "gpu" else {}
        labels = kubernetes.labels(plan, host)
        nodes[host.name] = {"ready": True, "reason": "", "cordoned": False, "labels": labels, "devices": devices}
        peers = {peer.name: None for peer in hosts[-3:] if peer is not host}
        evidence[f"pod-traffic/{host.name}"] = {"peers": peers, "service": None, "unfenced": [], "other_teams_tried": 1}
        if host.role == "management":
            layers = ("registry", "postgresql", "kubernetes", "door")
            evidence[f"services/{host.name}"] = {layer: {"failure": None, "certificate_days": 300} for layer in layers}
            leads = host is hosts[0]
            copies = {"primary": leads, "streams": not leads, "synchronous": ["mgmt2"] if leads else [], "etcd": True}
            backups = {"timer": True, "age_hours": dict.fromkeys(plan.backup_parts, 3 if leads else 28)}
            evidence[f"recovery/{host.name}"] = {"replication": {"failure": None, **copies}, "backups": backups}
            evidence[f"services/{host.name}"]["door"]["statuses"] = dict.fromkeys(door.names(plan).values(), 401)
    rates = {1: 90, 10: 500, 24: 700, 32: 800}
    levels = [{"clients": n, "requests_s": rate, "p50_ms": 11, "p95_ms": 40} for n, rate in rates.items()]
    return evidence | {
        "kubernetes": {"nodes": nodes},
        "gang": {"failure": None, "seconds": 5},
        "inference": {"failure": None, "levels": levels},
    }


NODE, M = ("kubernetes", "nodes", "gpu01"), "services/mgmt1"
FAULTS = [
    ((M, "postgresql", "failure"), "refused", "postgresql", "mgmt1", "postgresql.down"),
    ((M, "postgresql", "certificate_days"), 29, "postgresql", "mgmt1", "postgresql.certificate"),
    (("recovery/mgmt1", "replication", "etcd"), False, "postgresql-standby", "mgmt1", "postgresql.standby"),
    (("recovery/mgmt1", "replication", "primary"), False, "postgresql-standby", "mgmt1", "postgresql.standby"),
    (("recovery/mgmt1", "replication", "synchronous"), [], "postgresql-standby", "mgmt1", "postgresql.standby"),
    (("recovery/mgmt1", "backups", "timer"), False, "backups", "mgmt1", "backups.stopped"),
    ((M, "registry", "failure"), "refused", "registry", "mgmt1", "registry.down"),
    ((M, "registry", "certificate_days"), 29, "registry", "mgmt1", "registry.certificate"),
    ((M, "kubernetes", "failure"), "etcd failed", "control-plane", "mgmt1", "kubernetes.down"),
    ((M, "kubernetes", "certificate_days"), 29, "control-plane", "mgmt1", "kubernetes.certificate"),
    ((*NODE, "ready"), False, "node-ready", "gpu01", "kubernetes.not_ready"),
    ((*NODE, "labels", "rackwright/rack"), "r2x", "node-ready", "gpu01", "kubernetes.labels"),
    ((*NODE, "devices", "nvidia.com/gpu"), 7, "node-devices", "gpu01", "kubernetes.gpus"),
    ((*NODE, "devices", "nvidia.com/mig-1g.10gb"), 7, "node-devices", "gpu01", "kubernetes.gpus"),
    ((*NODE, "devices", "rdma/compute"), 0, "node-devices", "gpu01", "kubernetes.rdma"),
    (("facts/gpu01", "hcas", "mlx5_0", "device"), "ibp24s0", "pod-adapters", "gpu01", "kubernetes.adapters"),
    (("pod-traffic/gpu01", "peers"), {"gpu02": "timed out"}, "pod-traffic", "gpu01", "kubernetes.pod_network"),
    (("pod-traffic/gpu01", "service"), "no such name", "pod-traffic", "gpu01", "kubernetes.dns"),
    (("pod-traffic/gpu01", "unfenced"), ["its BMC"], "pod-fences", "gpu01", "kubernetes.fence"),
    ((M, "door", "failure"), "refused", "door", "mgmt1", "door.down"),
    ((M, "door", "certificate_days"), 29, "door", "mgmt1", "door.certificate"),
    ((M, "door", "statuses"), {"mlflow.small.test": 200}, "door", "mgmt1", "door.open"),
    (("gang", "failure"), "it was not admitted", "gang", "kueue", "kubernetes.gang"),
    (("inference", "levels", 0, "p95_ms"), 251, "inference", "inference at 1 client", "inference.latency"),
    (("inference", "levels", 2, "requests_s"), 99, "inference", "inference at 24 clients", "inference.slow"),
]
