"""Does each GPU compute and copy as fast as its peers and its data sheet say, and does it get the right bits?"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from rackwright.acceptance.checks import jobs
from rackwright.acceptance.checks.check import (
    CannotCheckError,
    Check,
    Evidence,
    LeftAloneError,
    Result,
    against,
    fact,
    left_out,
)
from rackwright.acceptance.checks.gpu_node import BEFORE, Fault, Gpu, GpuNode
from rackwright.acceptance.checks.gpu_runs import (
    COPIES,
    MEMORY,
    PRECISIONS,
    STEP,
    Fleet,
    Run,
    Tested,
    read_fleet,
    unit_of,
)
from rackwright.plan import Plan
from rackwright.plan.target import Target
from rackwright.site.gpu_models import model_of

_LANE_GBYTES_S = {3: 0.985, 4: 1.969, 5: 3.938, 6: 7.563}
_DOES = {
    **{name: f"multiplies {name} matrices at" for name in PRECISIONS},
    "memory": "moves data in its memory at",
    "to_gpu": "copies from the host at",
    "from_gpu": "copies to the host at",
}
SLOW = {"gpu.slow_matmul": tuple(PRECISIONS), "gpu.slow_memory": MEMORY, "gpu.slow_copy": COPIES}
"""Each code with its tests."""
_WRONG, _DISAGREE = "gpu.wrong_result", "gpu.results_disagree"
Judge = Callable[[GpuNode, Fleet, list[tuple[Gpu, Tested]]], Result]


def named(node: GpuNode, gpu: Gpu) -> str:
    """Some cards and some virtual machines show no serial number."""
    return f"{node.name(gpu['pci'])}, " + (f"serial {gpu['serial']}," if gpu["serial"] else f"{gpu['uuid']},")


def _published(node: GpuNode, product: str, test: str) -> Target | None:
    assert node.profile
    model, given = model_of(product), node.plan.cluster.targets
    peak: float | None
    if test in COPIES:
        generation = node.profile.pcie_generation or model.pcie_generation or 0
        width = node.profile.pcie_width or model.pcie_width or 0
        peak, share = _LANE_GBYTES_S.get(generation, 0) * width, given.host_copy_efficiency
        source = f"PCIe {generation} x{width}"
    elif test in MEMORY:
        peak, share, source = model.memory_gbytes_s, given.gpu_memory_efficiency, f"the data sheet of the {product}"
    else:
        peak, share, source = model.tflops_s.get(test), given.matmul_efficiency, f"the data sheet of the {product}"
        if model.power_w and (node.profile.power_limit_w or model.power_w) < model.power_w:
            share *= (node.profile.power_limit_w or 0) / model.power_w
            source += f", capped at {node.profile.power_limit_w} W"
    return Target(peak * share, unit_of(test), f"{share:.2g} of {peak:.4g}, by {source}") if peak else None


def _rates(node: GpuNode, fleet: Fleet, gpu: Gpu, run: Run, codes: Iterable[str] = SLOW) -> dict[str, Result]:
    def floor(test: str) -> Target | None:
        published = _published(node, run.product, test) if run.device == "cuda" else None
        floors = filter(None, (fleet.floors[run.product, test], published))
        return max(floors, key=lambda floor: floor.value, default=None)

    name = named(node, gpu)
    return {
        test: against(floor(test), f"{name} {_DOES[test]}", run.tests[test].rate, unit_of(test), code)
        for code in codes
        for test in SLOW[code]
        if test in run.tests
    }


def _better_run(node: GpuNode, fleet: Fleet, gpu: Gpu, tested: Tested) -> Run:
    """One run has to pass whole. A GPU that is slow now in this test and now in that one is slow."""
    if len(tested.runs) == 1:
        return tested.runs[0]
    return min(tested.runs, key=lambda run: sum(bool(each.code) for each in _rates(node, fleet, gpu, run).values()))


def _speed(code: str, node: GpuNode, fleet: Fleet, gpus: list[tuple[Gpu, Tested]]) -> Result:
    slowest: dict[str, tuple[float, Result]] = {}
    faults = []
    for gpu, tested in gpus:
        run = _better_run(node, fleet, gpu, tested)
        rates = _rates(node, fleet, gpu, run, [code])
        for test in rates:
            own = run.tests[test].rate, rates[test]
            faults += [(code, rates[test].message)] if rates[test].code else []
            slowest[test] = min(slowest.get(test, own), own, key=lambda pair: pair[0])
    results = {test: result for test, (_, result) in slowest.items()}
    if not faults and (unjudged := next((result for result in results.values() if result.left_out), None)):
        return unjudged
    return replace(
        node.verdict(faults, "the slowest: " + "; ".join(result.message for result in results.values())),
        measured={f"{test}_{unit_of(test)}": rate for test, (rate, _) in slowest.items()},
        target={f"{test}_{unit_of(test)}": value for test in results for value in results[test].target.values()},
        target_source="; ".join(f"{test}: {r.target_source}" for test, r in results.items() if r.target_source),
    )


def _wrong(fleet: Fleet, tested: Tested) -> Iterator[Fault]:
    first = tested.runs[0]
    for name, test in first.tests.items():
        own, votes = [run.tests[name] for run in tested.runs], fleet.digests[first.kind, name]
        most = max(votes.values(), default=0)
        if differing := sum(each.differing for each in own):
            yield _WRONG, f"{name}: {differing} of {sum(each.repeats for each in own)} repeats differ from the first"
        elif any(each.digest != test.digest for each in own):
            yield _WRONG, f"{name}: its second run differs from its first"
        elif 2 * most <= votes.total():
            yield _DISAGREE, f"{name}: only {votes[test.digest]} of {votes.total()} have its result"
        elif votes[test.digest] < most:
            yield _WRONG, f"{name}: its result differs from that of {most} other GPUs"


def _results(node: GpuNode, fleet: Fleet, gpus: list[tuple[Gpu, Tested]]) -> Result:
    faults: list[Fault] = []
    for gpu, tested in gpus:
        wrong = list(_wrong(fleet, tested))
        for code, words in ((_WRONG, "gives wrong results"), (_DISAGREE, "is among GPUs that have no majority")):
            if found := "; ".join(what for own, what in wrong if own == code):
                faults.append((code, f"{named(node, gpu)} {words} ({found})"))
    repeats = sum(test.repeats for _, tested in gpus for run in tested.runs for test in run.tests.values())
    peers = {gpu["pci"]: fleet.digests[tested.runs[0].kind, "memory"].total() - 1 for gpu, tested in gpus}
    lone = [gpu for gpu, _ in gpus if peers[gpu["pci"]] < 1]
    if lone and not faults and sum(map(len, fleet.nodes.values())) > 1:
        return left_out(f"no other GPU has the model, multiprocessors and PyTorch of {node.named(lone)} there")
    message = f"its {len(gpus)} GPUs gave the same bits in {repeats} repeats"
    return node.verdict(faults, f"{message}, and each agrees with {min(peers.values())} others")


def _judged(judge: Judge, node: GpuNode, fleet: Fleet) -> Result:
    """The GPUs that gave figures are judged even if another did not."""
    own = fleet.nodes.get(node.host.name, {})
    tested = [(gpu, own.get(gpu["pci"], Tested())) for gpu in node.gpus]
    if absent := [gpu for gpu, each in tested if not (each.runs or each.errors)]:
        raise CannotCheckError(f"the evidence has no test of {node.named(absent)}")
    whole = [(gpu, each) for gpu, each in tested if each.runs]
    on_cpus = any(run.device == "cpu" for _, each in whole for run in each.runs)
    if on_cpus and "gpu" not in fact(node.evidence, node.host.name, "stand_ins"):
        raise LeftAloneError("the test ran on CPUs, so it says nothing of the GPUs. See validation.training_device")
    result = judge(node, fleet, whole) if whole else None
    faults = [(cause.code or "", cause.message) for cause in (result.causes if result else ())]
    broken = [
        ("gpu.test_failed", f"{named(node, gpu)} failed: {each.errors[0]}") for gpu, each in tested if each.errors
    ]
    return result if result and not broken else node.verdict(faults + broken, "")


def under_other_loads(node: GpuNode, fleet: Fleet) -> list[Result]:
    """Judge a round of a burn-in. Copies with the host share their links with the rails, so their rate is not."""
    judges = (partial(_speed, "gpu.slow_matmul"), partial(_speed, "gpu.slow_memory"), _results)
    return [_judged(judge, node, fleet) for judge in judges]


def is_slow(node: GpuNode, fleet: Fleet) -> bool:
    gpus = [(gpu, tested) for gpu in node.gpus if (tested := fleet.nodes[node.host.name][gpu["pci"]]).runs]
    rates = (_rates(node, fleet, gpu, _better_run(node, fleet, gpu, tested)) for gpu, tested in gpus)
    return any(result.code for each in rates for result in each.values())


def _check(name: str, judge: Judge) -> Check:
    def on_node(plan: Plan, evidence: Evidence, host: str) -> Result:
        entry = jobs.entry_of(plan, evidence, STEP, host)
        return _judged(judge, GpuNode(plan, evidence, plan.hosts[host]), read_fleet(plan, entry["nodes"]))

    check = jobs.on_each_node(name, STEP, on_node, "gpu")
    return replace(check, probes=(BEFORE, *check.probes))


CHECKS = [
    _check("gpu-matmul", partial(_speed, "gpu.slow_matmul")),
    _check("gpu-memory-bandwidth", partial(_speed, "gpu.slow_memory")),
    _check("gpu-host-copies", partial(_speed, "gpu.slow_copy")),
    _check("gpu-results", _results),
]
