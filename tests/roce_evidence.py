"""Evidence from RoCE rails that a test can spoil. The real collectors gather it from made-up nodes."""

import json
import random
from types import SimpleNamespace

from rackwright.acceptance import report
from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.collect import roce
from rackwright.lab.stand_ins.perftest import table

NAMES = [name for name in CHECKS if name.startswith("roce-")]


class Rails:
    """Ports are (host, rail number). ``slow`` gives Gb/s by the sending port, or by (sender, receiver)."""

    def __init__(self, plan, gbits_s=388, noise=0.003, seed=1):
        self.plan, self.gbits_s, self.noise, self.seed = plan, gbits_s, noise, seed
        self.slow, self.latency_us, self.switch_mtu, self.edits, self.answers = {}, {}, {}, {}, {}
        self.calls, self.lossy, self.rdma_mtu = [], set(), {}
        self.owner = {str(h.addresses["management"]): h.name for h in plan.hosts.values()}
        self.port_at = {str(a.ip): (h.name, n) for h in plan.hosts.values() for n, a in enumerate(h.rails)}

    def probe(self, host, name, _limit, /, **arguments):
        self.calls.append((host, name, arguments))
        return self.answers.get(name) or getattr(self, f"_{name}")(host, **arguments)

    def _roce(self, host, **_):
        seen = {"ports": [], "addresses": [], "rules": [], "routes": [], "stale": [], "no_rdma": []}
        for n, address in enumerate(self.plan.hosts[host].rails):
            name, ip, table_name = f"eth{n}", str(address.ip), str(100 + n)
            link = {"present": True, "interface": name, "carrier": True, "mtu": 4200, "speed_mbits_s": 400_000}
            rdma = {"device": f"mlx5_{n}", "port": 1, "state": "ACTIVE", "gid": {"index": 3 + 2 * n, "address": ip}}
            seen["ports"].append(link | rdma | {"flow_control": {"pfc": [3], "dscp": [[26, 3]]}})
            seen["addresses"].append({"ifname": name, "addr_info": [{"local": ip, "prefixlen": 24}]})
            seen["rules"].append({"src": ip, "table": table_name})
            seen["routes"].append({"dst": str(address.network), "dev": name, "table": table_name})
            seen["routes"].append({"dst": str(address.network), "dev": name})
            if gateway := self.plan.cluster.roce.rails[n].gateway:
                seen["routes"].append({"dst": "default", "gateway": str(gateway), "dev": name, "table": table_name})
            seen["ports"][n] |= self.edits.get((host, n), {})
        return seen | self.edits.get(host, {})

    def _ping(self, host, jobs, mtu, **_):
        def counts(job, size):
            # As on a Linux bridge, a port's MTU stops only requests that leave by it. At 0 the port is dead.
            source, target = (self.switch_mtu.get(self.port_at[job[key]], mtu) for key in ("source", "target"))
            passes = source > 0 and size <= target
            lost = 3 * any(self.port_at[job[key]] in self.lossy for key in ("source", "target"))
            return f"25 packets transmitted, {25 - lost if passes else 0} received"

        return {"outputs": [{"small": counts(job, 84), "large": counts(job, mtu)} for job in jobs]}

    def _rate(self, ends, jobs):
        chance = random.Random(f"{self.seed} {ends} {sum(host == ends[0][0] for host, *_ in self.calls)}")
        return self.slow.get(ends, self.slow.get(ends[0], self.gbits_s)) * chance.lognormvariate(0, self.noise)

    def _perftest(self, host, jobs, **_):
        outputs = []
        for job in jobs:
            rail = int(job["device"].rpartition("_")[2])
            ends = (host, rail), (self.owner.get(job["server"]), rail)
            rate, us = self._rate(ends, jobs), max(self.latency_us.get(end, 3) for end in ends)
            # The stand-in prints two decimals, and perftest six for a slow link.
            text, mtu = table("ib_write_bw", 1, 1), min(self.rdma_mtu.get(end, 4096) for end in ends)
            outputs.append({"ib_write_bw": text.replace("4096", str(mtu)).replace("196.00", f"{rate:.6f}")})
            if job["timed"]:
                outputs[-1]["ib_write_lat"] = table("ib_write_lat", 1, us / 1.5) if us < 1e6 else "Unable to finish"
        return {"outputs": outputs}

    def evidence(self):
        collector = SimpleNamespace(plan=self.plan, remote=self, gathered={})
        collector.obstacle = collector.load_obstacle = lambda *_: None
        for step in (roce.ports, roce.paths, roce.load):
            collector.gathered |= step(collector)
        return json.loads(json.dumps(collector.gathered))

    def results(self):
        evidence = self.evidence()
        return [CHECKS[name].run(self.plan, evidence, part) for name in NAMES for part in CHECKS[name].parts(self.plan)]

    def result(self, check):
        return next(result for result in self.results() if result.check == check)

    def findings(self):
        return [(finding["part"], finding["code"]) for finding in report.findings.find(self.results())]


PORT, PART = ("gpu01", 1), "gpu01 rail 1"


def _port(**values):
    return lambda rails: rails.edits.update({PORT: values})


def _host(**values):
    return lambda rails: rails.edits.update(gpu01=values)


def _lose_the_address(rails):
    _host(addresses=rails._roce("gpu01")["addresses"][:1])(rails)


def _lose_the_rule(rails):
    _host(rules=rails._roce("gpu01")["rules"][:1])(rails)


def _lose_the_main_route(rails):
    _host(routes=rails._roce("gpu01")["routes"][:3])(rails)


def _route_by_the_other_rail(rails):
    routes = rails._roce("gpu01")["routes"]
    routes[2]["dev"] = "eth0"
    _host(routes=routes)(rails)
    rails.switch_mtu[PORT] = 0  # Its answers leave by the wrong port.


def _slow_the_node(rails):
    for rail in (0, 1):
        rails.slow |= {("gpu01", rail): 300} | {((host, rail), ("gpu01", rail)): 300 for host in rails.plan.hosts}


# How the rails are spoilt, and then the check that says so, with the part and the code of the only finding.
FAULTS = [
    (_port(present=False, interface=None, device=None), "roce-ports", "gpu01", "host.hca"),
    (_port(interface=None, device=None, infiniband=True), "roce-ports", PART, "roce.infiniband_mode"),
    (_port(device=None), "roce-ports", PART, "roce.no_device"),
    (_port(carrier=False), "roce-ports", PART, "roce.down"),
    (_port(state="DOWN"), "roce-ports", PART, "roce.down"),
    (_port(speed_mbits_s=200_000), "roce-ports", PART, "roce.speed"),
    (_port(speed_mbits_s=-1), "roce-ports", PART, "roce.speed"),
    (_lose_the_address, "roce-ports", PART, "roce.address"),
    (_port(mtu=1500), "roce-ports", PART, "roce.mtu"),
    (_port(gid=None), "roce-ports", PART, "roce.gid"),
    (_port(gid={"index": 3, "address": "192.0.2.1"}), "roce-ports", PART, "roce.gid"),
    (_lose_the_rule, "roce-ports", PART, "roce.routing"),
    (_lose_the_main_route, "roce-ports", PART, "roce.routing"),
    (_route_by_the_other_rail, "roce-ports", PART, "roce.routing"),
    (_host(no_rdma=["NCCL_IB_DISABLE=1 in /etc/nccl.conf"]), "roce-ports", "gpu01", "fabric.not_used"),
    (_host(stale=["/etc/nccl.conf"]), "roce-ports", "gpu01", "roce.settings"),
    (_port(flow_control={"pfc": [], "dscp": [[26, 3]]}), "roce-flow-control", PART, "roce.flow_control"),
    (_port(flow_control={"pfc": [3], "dscp": []}), "roce-flow-control", PART, "roce.flow_control"),
    (lambda rails: rails.switch_mtu.update({PORT: 0}), "roce-paths", PART, "roce.no_path"),
    (lambda rails: rails.switch_mtu.update({PORT: 1500}), "roce-paths", PART, "roce.path_mtu"),
    (lambda rails: rails.slow.update({PORT: 300}), "roce-bandwidth", PART, "fabric.slow_rail"),
    (lambda rails: rails.slow.update({PORT: 0}), "roce-bandwidth", PART, "fabric.slow_rail"),
    (lambda rails: rails.lossy.add(PORT), "roce-paths", PART, "roce.loss"),
    (lambda rails: rails.rdma_mtu.update({PORT: 1024}), "roce-bandwidth", PART, "fabric.mtu"),
    (_slow_the_node, "roce-bandwidth", "gpu01", "fabric.slow_node"),
    (
        lambda rails: rails.slow.update({(PORT, ("gpu02", 1)): 200}),
        *("roce-bandwidth", "gpu01 rail 1 to gpu02 rail 1", "roce.slow_path"),
    ),
    (lambda rails: setattr(rails, "gbits_s", 300), "roce-bandwidth", "roce", "fabric.all_slow"),
    (lambda rails: rails.latency_us.update({PORT: 11}), "roce-latency", PART, "fabric.latency"),
]
