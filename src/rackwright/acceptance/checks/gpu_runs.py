"""Reads what the probe gpu_compute printed on a fleet, and works out what each GPU's peers did."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StrictInt, ValidationError, model_validator

from rackwright.acceptance.checks.check import once
from rackwright.acceptance.checks.peers import among_peers
from rackwright.acceptance.checks.shapes import Positive, Text
from rackwright.node.readers.reading import split_json
from rackwright.plan import Plan
from rackwright.plan.target import Target

STEP = "gpu-compute"
PRECISIONS = {"fp64": (0, 0), "fp32": (0, 0), "fp16": (7, 0), "tf32": (8, 0), "bf16": (8, 0), "fp8": (8, 9)}
"""Each with the compute capability that it needs."""
MEMORY, COPIES = ("memory",), ("to_gpu", "from_gpu")
# They depend on the host too: sound H100s gave 43 to 53 GB/s. A link at half its width or speed gives half.
_COPIES_VARY = 0.25


@dataclass(slots=True)  # Pydantic checks it as a part of Run. A large site has 70,000.
class Test:
    rate: Positive
    repeats: Annotated[StrictInt, Field(gt=0)]
    differing: Annotated[StrictInt, Field(ge=0)]
    """How many of the repeats did not give the first run's bits."""
    digest: Text


class Run(BaseModel):
    device: Literal["cuda", "cpu"]
    product: Text
    multiprocessors: StrictInt
    capability: tuple[StrictInt, StrictInt]
    torch: Text
    tests: dict[str, Test]

    @model_validator(mode="after")
    def _is_whole(self) -> "Run":
        wanted = {*(name for name, since in PRECISIONS.items() if self.capability >= since), *MEMORY, *COPIES}
        if odd := sorted(wanted ^ set(self.tests)):
            raise ValueError(f"{odd[0]} is missing, or is no test of this GPU")
        return self

    @property
    def kind(self) -> tuple[str, int, str]:
        """cuBLAS promises the same bits from one release, on one architecture with as many multiprocessors."""
        return self.product, self.multiprocessors, self.torch


@dataclass
class Tested:
    """One GPU. A node that was slow has a second run."""

    runs: list[Run] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


@dataclass
class Fleet:
    nodes: dict[str, dict[str, Tested]]
    """By host and PCI address."""
    floors: dict[tuple[str, str], Target | None]
    """What the peers set, by product and test."""
    digests: dict[tuple[object, str], Counter[str]]
    """How many GPUs gave each result, by their kind and the test."""


def unit_of(test: str) -> str:
    return "tflops_s" if test in PRECISIONS else "gbytes_s"


def _node(entry: dict[str, Any]) -> dict[str, Tested]:
    gpus = {pci: Tested() for pci in entry["gpus"]}
    for attempt, output in enumerate(map(str, entry["outputs"])):
        read = [split_json(line, STEP) for line in output.splitlines()]
        lines = {str(document.get("pci")): document for documents, _, _ in read for document in documents}
        if attempt and not lines:  # The second run was lost as a whole, which says nothing of any GPU.
            continue
        rest = " ".join(text for _, text, _ in read).strip()[-300:]
        for pci, gpu in gpus.items():
            if pci not in lines:
                gpu.errors.append(f"it gave no whole line of figures. {rest}".strip())
            elif "error" in lines[pci]:
                gpu.errors.append(str(lines[pci]["error"]))
            else:
                try:
                    gpu.runs.append(Run.model_validate(lines[pci]))
                except ValidationError as error:
                    gpu.errors.append(f"its figures are damaged: {error.errors()[0]['msg']}")
    return gpus


def fleet_from(plan: Plan, entries: dict[str, dict[str, Any]]) -> Fleet:
    nodes = {host: _node(entry) for host, entry in entries.items()}
    rates: dict[tuple[str, str], list[float]] = defaultdict(list)
    digests: dict[tuple[object, str], Counter[str]] = defaultdict(Counter)
    for gpu in (gpu for node in nodes.values() for gpu in node.values() if gpu.runs):
        first = gpu.runs[0]
        for name, test in first.tests.items():
            rates[first.product, name].append(max(run.tests[name].rate for run in gpu.runs))
            # One that disagrees with itself is wrong already, and must not outvote a sound one.
            if len({run.tests[name].digest for run in gpu.runs}) == 1 and not test.differing:
                digests[first.kind, name][test.digest] += 1
    given = plan.cluster.targets.under_peers
    floors = {
        (product, test): among_peers(each, max(given, _COPIES_VARY) if test in COPIES else given, None, unit_of(test))
        for (product, test), each in rates.items()
    }
    return Fleet(nodes, floors, digests)


read_fleet = once(fleet_from)
