"""Runs the GPU tests, nccl-tests, the OSU benchmarks and the scaling run, on one profile's nodes after another."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from rackwright.acceptance.checks import mpi, nccl
from rackwright.acceptance.checks.jobs import floor_of, gpus_of
from rackwright.acceptance.checks.pairs import Measurement, cleared, next_pairs
from rackwright.acceptance.collect import gpu_compute, job_pods
from rackwright.acceptance.collect.collector import Collector
from rackwright.adapters.launcher import Group
from rackwright.adapters.launcher.mpi import launch
from rackwright.adapters.remote import PROBES

Outputs = dict[Group, dict[str, str]]
Measure = Callable[[Sequence[Group]], Outputs]
MOST_ROUNDS = 6
_WINDOW = 16
_NCCL_LOG = {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_SUBSYS": "INIT,ENV,NET"}
# In a tree or on a switch less data crosses the links, and the bus bandwidth comes out above their rate.
RING = {"NCCL_ALGO": "Ring"}


def run_nccl(
    collector: Collector, groups: Sequence[Group], collective: str, env: Mapping[str, str]
) -> dict[Group, str]:
    iterations = max(5, 2 * collector.plan.cluster.validation.seconds)
    program = [f"{collective}_perf_mpi", "-b", "2M", "-e", "8G", "-f", "4", "-g", "1", "-c", "1", "-n", str(iterations)]
    each = gpus_of(collector.plan, groups[0][0])
    return launch(collector.launcher, groups, "openmpi", each, {**_NCCL_LOG, **env}, program)


def run_osu(
    collector: Collector, groups: Sequence[Group], program: str, sizes: str, seconds_each: float, env: Mapping[str, str]
) -> dict[Group, str]:
    """OSU counts iterations. There are as many as fill a quarter of the time on hardware that meets its target."""
    settings = collector.plan.cluster.validation
    iterations = max(2, round(settings.seconds / 4 / seconds_each))
    window = ["-W", str(_WINDOW)] if program == "osu_bw" else []
    words = [program, "-m", sizes, "-i", str(iterations), "-x", str(max(1, iterations // 10))]
    return launch(collector.launcher, groups, settings.mpi, 1, env, words + window)


def mpi_bytes_s(collector: Collector, host: str) -> float:
    target = collector.plan.targets.get(f"mpi_{collector.plan.hosts[host].profile}")
    return 1e9 * (target.value if target else 1)


def _by_group(outputs: dict[str, dict[Group, str]], groups: Sequence[Group]) -> Outputs:
    return {group: {name: each[group] for name, each in outputs.items()} for group in groups}


def _collectives(collector: Collector, groups: Sequence[Group]) -> Outputs:
    env = RING if len(groups[0]) > 1 else {}
    return _by_group({name: run_nccl(collector, groups, name, env) for name in nccl.COLLECTIVES}, groups)


def _small(collector: Collector, groups: Sequence[Group], program: str) -> dict[Group, str]:
    seconds = 2e-6 * collector.plan.targets["mpi_latency"].value
    return run_osu(collector, groups, program, f"{mpi.SMALL}:{mpi.SMALL}", seconds, {})


def _point_to_point(collector: Collector, pairs: Sequence[Group]) -> Outputs:
    seconds = _WINDOW * mpi.LARGE / mpi_bytes_s(collector, pairs[0][0])
    stream = partial(run_osu, collector, program="osu_bw", sizes=f"16384:{mpi.LARGE}", seconds_each=seconds, env={})
    there, back = stream(pairs), stream([pair[::-1] for pair in pairs])
    outputs = {"there": there, "back": {pair[::-1]: output for pair, output in back.items()}}
    return _by_group({**outputs, "latency": _small(collector, pairs, "osu_latency")}, pairs)


def _search(
    collector: Collector,
    hosts: list[str],
    library: str,
    measure: Measure,
    read: Callable[..., Measurement],
    whole: Measure,
) -> dict[str, Any]:
    """The pairs, and then one run on all the nodes that they cleared."""
    plan, entries = collector.plan, []
    measurements: list[Measurement] = []
    floor = 0.0
    for _ in range(MOST_ROUNDS):
        if not (pairs := next_pairs(hosts, measurements, floor)):
            break
        entries += [{"pair": pair, "outputs": outputs} for pair, outputs in measure(pairs).items()]
        measurements = [read(plan, entry) for entry in entries]
        least = floor_of(plan, measurements, plan.targets.get(f"{library}_{plan.hosts[hosts[0]].profile}"))
        floor = least.value if least else 0
    passing = cleared(measurements, floor)
    healthy = tuple(host for host in hosts if host in passing)
    collector.blamed.update(set(hosts) - passing if passing else ())
    is_run = len(healthy) > 1 and not collector.scope.nodes
    return {"pairs": entries, "all": {"hosts": healthy, "outputs": whole([healthy])[healthy]} if is_run else None}


def _nccl(collector: Collector, _: str, hosts: list[str]) -> dict[str, Any]:
    alone: dict[str, list[dict[str, str]]] = {host: [] for host in hosts}
    measure, suspects = partial(_collectives, collector), [h for h in hosts if gpus_of(collector.plan, h) > 1]
    for _attempt in range(2):
        for (host,), outputs in measure([(host,) for host in suspects]).items() if suspects else ():
            alone[host].append(outputs)
        suspects = [host for host, result in nccl.inside(collector.plan, alone).items() if result.code]
    collector.blamed.update(suspects)
    healthy = [host for host in hosts if host not in suspects]
    return {"alone": alone, **_search(collector, healthy, "nccl", measure, nccl.read_measurement, measure)}


def _osu(collector: Collector, _: str, hosts: list[str]) -> dict[str, Any]:
    def whole(groups: Sequence[Group]) -> Outputs:
        return _by_group({"all_reduce": _small(collector, groups, "osu_allreduce")}, groups)

    return _search(collector, hosts, "mpi", partial(_point_to_point, collector), mpi.read_measurement, whole)


def _scaling(collector: Collector, _: str, running: list[str]) -> dict[str, Any]:
    hosts, settings = [host for host in running if host not in collector.blamed], collector.plan.cluster.validation
    if len(hosts) < 2:
        return {"all": None}
    each = gpus_of(collector.plan, hosts[0]) if settings.training_device == "gpu" else 1
    world = f"WORLD_SIZE={each * len(hosts)} LOCAL_WORLD_SIZE={each} OMP_NUM_THREADS=1 USER=nobody"
    world += f" MASTER_ADDR={collector.launcher.addresses[hosts[0]]} MASTER_PORT=29500"
    script = (PROBES / "train.py").read_text()
    program = shlex.join(["python", "-c", script, settings.training_device, str(2 * settings.seconds)])
    ranks = " ".join(map(str, range(each)))
    commands = {
        host: f"for n in {ranks}; do {world} LOCAL_RANK=$n RANK=$(({node * each} + n)) {program} & done; wait"
        for node, host in enumerate(hosts)
    }
    outputs = collector.launcher.run(commands)
    return {"all": {"hosts": hosts, "outputs": outputs, "first_to_end": next(iter(outputs))}}


STEPS = {"gpu-compute": gpu_compute.collect, "nccl": _nccl, "osu": _osu, "scaling": _scaling}


def collect(step: str, collector: Collector) -> dict[str, Any]:
    if failure := collector.gathered.get("job-pods"):
        return {step: failure}
    return {
        f"{step}/{name}": STEPS[step](collector, name, hosts)
        for name, hosts in job_pods.running(collector, step).items()
    }
