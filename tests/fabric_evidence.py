"""Made-up evidence from a live fabric, and ways to spoil it."""

import random

from evidence import healthy, judge, put
from fabrics import WIRED, dump, lids
from sites import edited
from support import bandwidth_model as model

from rackwright.acceptance import report
from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.cabling import LINK_ERRORS
from rackwright.fabric.culprits import Search
from rackwright.fabric.routes import Part, Routes
from rackwright.lab.netfile import Net
from rackwright.lab.stand_ins.perftest import table
from rackwright.site.cables import End
from rackwright.site.rates import LinkRate

SITE = f"""{WIRED}infiniband:
  partitions: {{training: {{pkey: 0x10, full: gpu, limited: mgmt}}}}
  switches: {{leaf01: {{address: 10.0.0.200}}}}
"""
SPLIT = edited("switch_ports: 16", "switch_ports: 16, split_ports: true", text=SITE).replace(
    "speed: hdr, pci", "speed: hdr100, pci"
)
A1, A2, B1 = End("gpu01", "mlx5_0"), End("gpu02", "mlx5_0"), End("gpu01", "mlx5_1")
MASTER, STANDBY, UPLINK = End("mgmt1", "mlx5_0"), End("mgmt2", "mlx5_0"), End("leaf01", 9)
HDR, CABLE, TRUNK = LinkRate(4, "hdr"), "cable gpu01 mlx5_0 to leaf01 port 1", "cable leaf01 port 9 to spine01 port 1"


class Fabric:
    """A healthy fabric that a test can spoil, and the evidence that it then gives."""

    def __init__(self, plan):
        self.plan, self.net, self.names = plan, Net.of(plan.wiring, 1), {}
        self.managers = {MASTER: "master", STANDBY: "standby", A1: "standby"}
        self.keys = {end: "0xffff 0x8010" if "gpu" in end.device else "0xffff 0x0010" for end in self.net.adapters}
        self.errors, self.edits, self.slow, self.latency_us = {}, [], {}, {}

    def edit(self, *place_and_value):
        self.edits.append((place_and_value[:-1], place_and_value[-1]))

    def _counters(self, moment):
        lines = []
        for end in self.net.links:
            device, port = (End(end.device, 0), end.port) if isinstance(end.port, int) else (end, 1)
            counters = {**dict.fromkeys(LINK_ERRORS, 0), "PortXmitDiscards": 9 * moment, "PortRcvPkts": 5}
            counters["SymbolErrorCounter"] = self.errors.get(end, (3, 3))[moment]
            lines += [f"# Port counters: Lid {lids(self.net)[device]} port {port} (CapMask: 0x1300)"]
            lines += [f"{name}:.{count}" for name, count in counters.items()]
        return {"time": 10 * moment, "output": "\n".join(lines)}

    def _tables(self, addressed):
        """Shortest paths over the cables as they are. Each LID takes one of them, as a fallback engine routes."""
        links, tables = self.net.links, {name: bytearray(max(addressed.values()) + 1) for name in self.net.switches}
        for adapter, lid in addressed.items():
            reached = [links[adapter][0]]
            for way in reached:
                tables[way.device][lid] = way.port
                onward = [far for near, (far, _) in links.items() if near.device == way.device and far.device in tables]
                for far in onward[lid % len(onward) :] + onward if onward else ():
                    reached += [far] * all(far.device != end.device for end in reached)
        return {name: bytes(table) for name, table in tables.items()}

    def _rails(self):
        """The rounds of the real search, on a model of the fabric as it is cabled."""
        wiring, numbers = self.plan.wiring, lids(self.net)
        addressed = {end: lid for end, lid in numbers.items() if end in self.net.links}
        routes = model.modelled_routes(wiring, addressed)
        actual = {end: far for end, (far, _) in self.net.links.items()}
        if not actual.items() <= wiring.peer.items():
            rates = dict.fromkeys(actual, HDR.gbits_s) | routes.gbits_s
            routes = Routes(routes.rails, wiring.peer | actual, rates, routes.lids, self._tables(routes.lids))
        search, chance, rounds = Search(routes), random.Random(1), []
        while pairs := search.next_pairs():
            search.record(rates := model.measure(routes, pairs, self.slow, chance))
            rounds.append(
                [
                    {"from": a, "to": b, "ib_write_bw": table("ib_write_bw", rate / 190, 1)}
                    | ({} if rounds else {"ib_write_lat": table("ib_write_lat", 1, self.latency_us.get(a, 1.5) / 1.5)})
                    for (a, b), rate in rates.items()
                ]
            )
        tables = {str(numbers[End(name, 0)]): ports.hex() for name, ports in routes.tables.items()}
        return {"hosts": list(routes.rails), "tables": tables, "rounds": rounds}

    def evidence(self):
        evidence = healthy(self.plan)
        evidence["rails/compute"] = self._rails()
        evidence["facts/mgmt1"]["routing"] = {"compute": "ftree"}
        evidence["switches/leaf01"] = {"drift": []}
        evidence["fabric/compute"] = {
            "dump": (seen := dump(self.net, MASTER, self.names)),
            "managers": [
                {"guid": f"{self.net.guid(end) + isinstance(end.port, str):#018x}", "state": state}
                for end, state in self.managers.items()
                if f"{self.net.guid(end):016x}" in seen
            ],
            "pkeys": {str(lids(self.net)[end]): f"0: {keys}" for end, keys in self.keys.items()},
        }
        evidence |= {f"counters-{name}/compute": self._counters(n) for n, name in enumerate(("before", "after"))}
        for place, value in self.edits:
            put(evidence, place, value)
        return evidence

    def findings(self):
        evidence = self.evidence()
        return [(f["part"], f["code"]) for f in report.build(judge(self.plan, evidence), evidence)["findings"]]

    def result(self, check):
        return CHECKS[check].run(self.plan, self.evidence(), "compute")


def misplace(fabric):
    fabric.net.pull(A1)
    fabric.net.plug(A1, End("leaf01", 8), HDR)


def cut_off(fabric):
    for port in range(9, 17):
        fabric.net.pull(End("leaf03", port))


def ethernet_mode(fabric):
    fabric.net.pull(A1)
    fabric.edit("facts/gpu01", "hcas", "mlx5_0", "link_layer", "Ethernet")


def strangers(fabric):
    fabric.names = dict.fromkeys(fabric.net.adapters, "MT4123 ConnectX6 Mellanox Technologies")


def leave_unsplit(fabric):
    """The first leg of each split cable links, on the port's own number."""
    net = fabric.net
    legs = {end.port: net.links[end] for end in net.links if end.device == "leaf01"}
    net.pull_all("leaf01")
    net.switches["leaf01"] = 16
    for number, (peer, rate) in legs.items():
        if number % 2:
            net.plug(End("leaf01", (number + 1) // 2), peer, rate)


def slow_everywhere(fabric):
    fabric.slow = {Part("switch", name): 0.9 for name in fabric.net.switches}


def editing(*place_and_value):
    return lambda fabric: fabric.edit(*place_and_value)


NO_LOGIN = {"error": "leaf01 refused the password", "code": "switch.unreachable"}
# How the fabric is spoilt, and then the check that says so, with the part and the code of the only finding.
FAULTS = [
    (ethernet_mode, "adapters", "gpu01", "infiniband.ethernet_mode"),
    (editing("facts/gpu01", "links", -1, "addr_info", []), "adapters", "gpu01", "infiniband.ipoib"),
    (editing("facts/gpu01", "no_rdma", ["UCX_TLS=tcp in /etc/ucx/ucx.conf"]), "adapters", "gpu01", "fabric.not_used"),
    (editing("facts/gpu01", "stale_hca_settings", ["/etc/nccl.conf"]), "adapters", "gpu01", "infiniband.settings"),
    (editing("switches/leaf01", "drift", ["its name is x"]), "switch-settings", "leaf01", "switch.settings"),
    (editing("switches/leaf01", NO_LOGIN), "switch-settings", "leaf01", "switch.unreachable"),
    (lambda f: f.net.pull(A1), "cabling", CABLE, "fabric.missing"),
    (
        lambda f: f.net.plug(End("leaf01", 8), End("leaf02", 8), HDR),
        *("cabling", "cable leaf01 port 8 to leaf02 port 8", "fabric.extra"),
    ),
    (
        lambda f: f.net.swap(A1, A2),
        *("cabling", "cable gpu01 mlx5_0 to leaf01 port 2 and cable gpu02 mlx5_0 to leaf01 port 1", "fabric.swapped"),
    ),
    (
        lambda f: f.net.swap(A1, B1),
        "cabling",
        "cable gpu01 mlx5_1 to leaf01 port 1 and cable gpu01 mlx5_0 to leaf02 port 1",
        "fabric.wrong_rail",
    ),
    (misplace, "cabling", "cable gpu01 mlx5_0 to leaf01 port 8", "fabric.misplaced"),
    (lambda f: f.net.pull_all("spine02"), "cabling", "spine02", "fabric.dead_switch"),
    (lambda f: f.net.pull_all("gpu03"), "cabling", "gpu03", "fabric.host_dark"),
    (cut_off, "cabling", "compute fabric", "fabric.cut_off"),
    (strangers, "cabling", "compute", "fabric.unrecognised"),
    (lambda f: f.names.update(leaf01="MF0;leaf02:MQM8700/U1"), "cabling", "leaf01", "fabric.switch_misplaced"),
    (leave_unsplit, "cabling", "leaf01", "fabric.not_split"),
    (lambda f: f.net.plug(UPLINK, f.net.links[UPLINK][0], LinkRate(1, "hdr")), "link-rates", TRUNK, "fabric.width"),
    (lambda f: f.net.plug(UPLINK, f.net.links[UPLINK][0], LinkRate(4, "edr")), "link-rates", TRUNK, "fabric.speed"),
    (lambda f: f.errors.update({A1: (3, 4), End("leaf01", 1): (0, 9)}), "link-errors", CABLE, "fabric.errors"),
    (lambda f: f.errors.update({UPLINK: (65535, 65535)}), "link-errors", TRUNK, "fabric.saturated"),
    (lambda f: f.slow.update({Part("cable", *A1): 0.8}), "rail-bandwidth", CABLE, "fabric.slow_rail"),
    (lambda f: f.slow.update({Part("lane", *A1): 0}), "rail-bandwidth", CABLE, "fabric.slow_rail"),
    (lambda f: f.slow.update({Part("node", "gpu02"): 0.8}), "rail-bandwidth", "gpu02", "fabric.slow_node"),
    (lambda f: f.slow.update({Part("switch", "leaf02"): 0.8}), "rail-bandwidth", "leaf02", "fabric.slow_switch"),
    (slow_everywhere, "rail-bandwidth", "compute", "fabric.all_slow"),
    (lambda f: f.latency_us.update({A1: 4.3}), "rail-latency", "gpu01 mlx5_0 to gpu02 mlx5_0", "fabric.latency"),
    (lambda f: f.managers.clear(), "subnet-managers", "compute", "fabric.no_manager"),
    (lambda f: f.managers.pop(STANDBY), "subnet-managers", "mgmt2", "fabric.no_standby"),
    (
        lambda f: f.managers.update({End("spine01", 0): "standby"}),
        *("subnet-managers", "spine01", "fabric.foreign_manager"),
    ),
    (editing("facts/mgmt1", "routing", "compute", "minhop"), "routing", "compute", "fabric.routing"),
    (lambda f: f.keys.update({A1: "0xffff 0x0010"}), "partitions", "partition training", "fabric.partition"),
    (lambda f: f.keys.update({A1: "0xffff"}), "partitions", "partition training", "fabric.partition"),
    (lambda f: f.keys.update({A1: "0xffff 0x8010 0x8020"}), "partitions", "partition 0x20", "fabric.partition"),
]
