"""What validation works with: an idle pod on every node, a queue of its own, and a Triton with a tiny model."""

import pulumi
import pulumi_kubernetes as k8s
import yaml
from kueue import QUEUED, Kueue, send_to
from network_policy import isolate
from pulumi_kubernetes.apps.v1 import DaemonSet
from pulumi_kubernetes.core.v1 import Namespace, Service
from site_part import (
    CHARTS,
    CONTROL_PLANE,
    CONTROL_PLANE_TOLERATIONS,
    NO_WAIT,
    NOBODY,
    RESTRICTED,
    Component,
    Site,
    forced,
    unprivileged,
    workload,
)

from rackwright.node.pods.isolation import NETWORK
from rackwright.plan import kubernetes
from rackwright.plan.kubernetes import ECHO_PORT, GANG, VALIDATION, VALIDATION_JOBS, VALIDATION_OTHER, Share

_ECHO = f"""\
import signal, socketserver, sys
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
class Echo(socketserver.StreamRequestHandler):
    timeout = 10
    def handle(self):
        self.wfile.write(self.rfile.read(2**16))
socketserver.ThreadingTCPServer(("", {ECHO_PORT}), Echo).serve_forever(poll_interval=3600)
"""


class Probes(Component):
    def __init__(self, site: Site, provider: k8s.Provider, kueue: Kueue) -> None:
        super().__init__("validation", provider)
        own, other = {NETWORK: VALIDATION}, {NETWORK: VALIDATION_OTHER}
        namespace = self.add(Namespace, VALIDATION, labels=RESTRICTED | own)
        isolate(self, site, namespace, own)
        container = {
            "image": site.images["probe"],
            "command": ["python", "-c", _ECHO],
            "security_context": unprivileged(),
        }
        spec = workload("echo", container, tolerations=[{"operator": "Exists"}])
        spec["update_strategy"] = {"rolling_update": {"max_unavailable": "100%"}}
        self.add(DaemonSet, "echo", namespace, annotations=NO_WAIT, spec=spec)

        elsewhere = self.add(Namespace, VALIDATION_OTHER, labels=RESTRICTED | other)
        isolate(self, site, elsewhere, other)
        spec = workload("echo", container, node_selector=CONTROL_PLANE, tolerations=[{"operator": "Exists"}])
        self.add(DaemonSet, "echo", elsewhere, annotations=NO_WAIT, spec=spec)

        # Its jobs take no GPU, so they can run on a cluster that is full.
        jobs = self.add(Namespace, VALIDATION_JOBS, labels=RESTRICTED | QUEUED | own)
        isolate(self, site, jobs, own)
        only = {"kubernetes.io/metadata.name": VALIDATION_JOBS}
        send_to(kueue.queue(self, VALIDATION_JOBS, only, lambda *_: Share(0, None)), self, jobs)
        spec = {"cluster_ip": "None", "selector": {"app.kubernetes.io/name": GANG}, "publish_not_ready_addresses": True}
        self.add(Service, GANG, jobs, annotations=NO_WAIT, spec=spec)

        if kubernetes.settings(site.plan).inference_probe:
            chart = CHARTS / "inference"
            values = yaml.safe_load((chart / "probe-values.yaml").read_text())
            values |= {"image": site.images["triton"], "runAsUser": NOBODY, "runAsGroup": NOBODY}
            values |= {"nodeSelector": CONTROL_PLANE, "tolerations": CONTROL_PLANE_TOLERATIONS}
            options = pulumi.ResourceOptions(parent=self, depends_on=[namespace], transforms=[forced])
            k8s.helm.v4.Chart("probe", chart=str(chart), namespace=VALIDATION, values=values, opts=options)
        self.register_outputs({"namespace": VALIDATION})
