"""Made-up output of the GPU tests, NCCL, MPI and training, and ways to spoil it."""

import json
from itertools import pairwise

from gpu_evidence import SLOTS

from rackwright.acceptance.checks import burn_in
from rackwright.acceptance.checks.jobs import fleets
from rackwright.acceptance.checks.nccl import COLLECTIVES
from rackwright.lab.stand_ins import nccl_tests

SIZES = [2**21 * 4**power for power in range(7)]


def nccl(collective, nodes, share=1.0, sizes=SIZES, **env):
    """The stand-in's figures across nodes are for an eighth of an H100's rails."""
    share *= 8 if nodes > 1 else 1
    return "\n".join(nccl_tests.log(collective, 8 * nodes, 8, sizes, {"NCCL_DEBUG": "INFO", **env}, share))


def osu_bw(gbytes_s=48.0):
    rows = (f"{size:<12}{1000 * gbytes_s * share:14.2f}\n" for size, share in ((2**14, 0.3), (2**17, 0.8), (2**20, 1)))
    return "# OSU MPI Bandwidth Test v7.5\n# Size      Bandwidth (MB/s)\n" + "".join(rows)


def osu_latency(us=1.5, size=8):
    return f"# OSU MPI Latency Test v7.5\n# Size       Avg Latency(us)\n{size:<12}{us:14.2f}\n"


def training(alone, share=0.96):
    rates = {"alone_samples_s": alone, "apart_samples_s": sum(alone), "together_samples_s": share * sum(alone)}
    return "a warning\n" + json.dumps(rates)


H100 = {"fp64": 62, "fp32": 51, "fp16": 667, "tf32": 367, "bf16": 698, "fp8": 1290, "memory": 3008}
H100 |= {"to_gpu": 52, "from_gpu": 53}


def computed(only=(1,), about=(), **changes):
    """Each change is to a test's figures, on GPU 1 unless others are named."""
    lines = []
    for index, pci in enumerate(SLOTS):
        tests = {name: {"rate": rate, "repeats": 9, "differing": 0, "digest": name} for name, rate in H100.items()}
        run = {"pci": pci, "device": "cuda", "product": "NVIDIA H100 80GB HBM3", "multiprocessors": 132}
        run |= {"capability": [9, 0], "torch": "2.11.0", "tests": tests}
        if index in only:
            tests |= {name: tests[name] | change for name, change in changes.items()}
            run |= dict(about)
        lines.append(json.dumps(run))
    return "\n".join(lines)


def burnt(seconds=4 * 3600, **changes):
    """One node's part of a round."""
    rates = {"matmul_tflops_s": 690, "rail_gbits_s": 380, "read_gbytes_s": 2}
    record = {"seconds": seconds, "samples": 12, "temperature_c": 70, "clock_mhz": 1900, "rates": rates}
    return record | {"faults": [], "doubts": []} | changes


def sound(plan):
    def collectives(nodes):
        return {name: nccl(name, nodes) for name in COLLECTIVES}

    evidence = {"resting": {"hosts": {}, "busy": {}}, "burn-in": {"left_alone_hosts": {}}}
    evidence["burn-in-rounds/00001"] = {"started": 0, "nodes": {host: burnt() for host in burn_in.hosts(plan)}}
    for profile, hosts in fleets(plan).items():
        chain = list(pairwise(hosts))  # The first node is in one pair only.
        streams = {"there": osu_bw(), "back": osu_bw(), "latency": osu_latency()}
        evidence |= {f"job-pods/{host}": {"address": "10.64.0.2"} for host in hosts}
        tested = {host: {"gpus": list(SLOTS), "outputs": [computed()]} for host in hosts}
        evidence[f"gpu-compute/{profile}"] = {"nodes": tested}
        evidence[f"nccl/{profile}"] = {
            "alone": {host: [collectives(1)] for host in hosts},
            "pairs": [{"pair": pair, "outputs": collectives(2)} for pair in chain],
            "all": {"hosts": hosts, "outputs": collectives(len(hosts))},
        }
        evidence[f"osu/{profile}"] = {
            "pairs": [{"pair": pair, "outputs": dict(streams)} for pair in chain],
            "all": {"hosts": hosts, "outputs": {"all_reduce": osu_latency(6)}},
        }
        outputs = dict.fromkeys(hosts, "") | {hosts[0]: training([100] * len(hosts))}
        evidence[f"scaling/{profile}"] = {"all": {"hosts": hosts, "outputs": outputs, "first_to_end": hosts[0]}}
    return evidence


ALONE, PAIR = ("nccl/dgx-h100", "alone", "gpu01", 0), ("nccl/dgx-h100", "pairs", 0, "outputs")
ALL, OSU = ("nccl/dgx-h100", "all", "outputs"), ("osu/dgx-h100", "pairs", 0, "outputs")
OSU_ALL, TRAINING = ("osu/dgx-h100", "all", "outputs", "all_reduce"), ("scaling/dgx-h100", "all", "outputs", "gpu01")
R, G, FLEET = "all_reduce", "all_gather", "dgx-h100 nodes"
BURNT = ("burn-in-rounds/00001", "nodes", "gpu01")
COMPUTED = ("gpu-compute/dgx-h100", "nodes", "gpu01", "outputs", 0)
FAULTS = [
    ((*BURNT, "faults"), [{"code": "gpu.xid", "message": "logged"}], "burn-in", "gpu01", "gpu.xid"),
    (COMPUTED, computed(fp8={"rate": 1200}), "gpu-matmul", "gpu01", "gpu.slow_matmul"),
    (COMPUTED, computed(memory={"rate": 2800}), "gpu-memory-bandwidth", "gpu01", "gpu.slow_memory"),
    (COMPUTED, computed(from_gpu={"rate": 38}), "gpu-host-copies", "gpu01", "gpu.slow_copy"),
    (COMPUTED, computed(bf16={"differing": 1}), "gpu-results", "gpu01", "gpu.wrong_result"),
    (COMPUTED, computed(to_gpu={"digest": "other"}), "gpu-results", "gpu01", "gpu.wrong_result"),
    ((*ALONE, R), nccl(R, 1, 0.96), "nccl-node", "gpu01", "nccl.slow_inside"),
    ((*ALONE, G), nccl(G, 1, 0.94), "nccl-node", "gpu01", "nccl.slow_inside"),
    ((*ALONE, G), nccl(G, 1).rpartition("# Out")[0], "nccl-node", "gpu01", "nccl.failed"),
    ((*PAIR, R), nccl(R, 2, 0.94), "nccl-pairs", "gpu01", "nccl.slow"),
    ((*PAIR, "alltoall"), nccl("alltoall", 2, 0.25), "nccl-pairs", "gpu01", "nccl.slow"),
    ((*PAIR, R), nccl(R, 1), "nccl-pairs", "gpu01", "nccl.failed"),
    ((*PAIR, R), nccl(R, 2, sizes=SIZES[:4], share=2), "nccl-pairs", "gpu01", "nccl.failed"),
    ((*PAIR, R), nccl(R, 2, NCCL_IB_DISABLE="1"), "nccl-pairs", "gpu01", "nccl.transport"),
    ((*PAIR, R), nccl(R, 2, NCCL_DEBUG="WARN"), "nccl-pairs", "gpu01", "nccl.transport"),
    ((*PAIR, G), nccl(G, 2, NCCL_NET_GDR_LEVEL="LOC"), "nccl-pairs", "gpu01", "nccl.gpudirect"),
    ((*ALL, R), nccl(R, 4, 0.9), "nccl-all", "dgx-h100 all_reduce", "nccl.all_slow"),
    ((*ALL, G), nccl(G, 3), "nccl-all", "dgx-h100 all_gather", "nccl.failed"),
    ((*OSU, "back"), osu_bw(45.3), "osu-pairs", "gpu01", "mpi.slow"),
    ((*OSU, "there"), osu_bw().rsplit("\n", 2)[0], "osu-pairs", "gpu01", "mpi.failed"),
    ((*OSU, "latency"), osu_latency(4.3), "osu-pairs", "gpu01", "mpi.latency"),
    (OSU_ALL, osu_latency(17), "osu-all", FLEET, "mpi.latency"),
    (OSU_ALL, "env: 'osu_allreduce': No such file", "osu-all", FLEET, "mpi.failed"),
    (TRAINING, training([100, 100, 94, 100]), "training-speed", FLEET, "training.slow_node"),
    (TRAINING, training([100] * 4, 0.89), "scaling", FLEET, "training.scaling"),
]
