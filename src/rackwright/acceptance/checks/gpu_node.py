"""One node's GPU evidence, read, with the name of each GPU."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from rackwright.acceptance.checks.check import (
    CannotCheckError,
    Check,
    Evidence,
    NotCollectedError,
    Result,
    Status,
    fact,
    failed_by_code,
    found,
    not_applicable,
    passed,
    was_collected,
)
from rackwright.acceptance.checks.hosts import count_gpus
from rackwright.node.readers import READERS, gpu_fields, nvidia_smi
from rackwright.node.readers.reading import Reading
from rackwright.plan import Plan
from rackwright.site.gpu_models import GpuModel, model_of
from rackwright.site.hardware import Gpus
from rackwright.site.roster import Node

Gpu = dict[str, Any]
Fault = tuple[str, str]
"""Its code, and what is wrong."""
BEFORE, AFTER = "gpus", "gpus-after"
"""The steps that read the GPUs before the loads and after them."""
_BOARD = 8


@lru_cache(maxsize=8192)  # Each check of each node looks at the same few texts.
def read(tool: str, text: str) -> Reading:
    return nvidia_smi.read_xml(text) if tool == "query" else READERS[tool](text)


def fleet(plan: Plan, evidence: Evidence, profile: str, tool: str) -> Iterable[list[Gpu]]:
    """The GPUs of each node with a profile, as nvidia-smi or lspci lists them."""
    for host in plan.in_service():
        if host.profile == profile and (output := evidence.get(f"gpus/{host.name}", {}).get(tool)):
            yield read(tool, output["text"]).figures.get("gpus", [])


@dataclass(frozen=True)
class GpuNode:
    plan: Plan
    evidence: Evidence
    host: Node
    step: str = BEFORE

    @property
    def profile(self) -> Gpus | None:
        return self.host.hardware.gpus

    @cached_property
    def model(self) -> GpuModel:
        """The facts of the product that the node has. gpu-model says whether it is the described one."""
        return model_of(Counter(gpu["name"] or "" for gpu in self.gpus).most_common(1)[0][0])

    def expected(self, key: str) -> tuple[int | None, str]:
        """A figure from the profile, or else from the model, and which of the two it is from."""
        if given := getattr(self.profile, key, None):
            return given, f"profile {self.host.profile}"
        return getattr(self.model, key), f"the model {self.gpus[0]['name']}"

    @property
    def has_nvswitch(self) -> bool:
        if self.profile and self.profile.nvswitch:
            return True
        return self.model.nvswitch == "rack" or (self.model.nvswitch == "board" and len(self.slots) >= _BOARD)

    @property
    def seen(self) -> dict[str, Any]:
        key = f"{self.step}/{self.host.name}"
        if not (self.profile or key in self.evidence or self.step in self.evidence):
            raise NotCollectedError(f"the evidence has no {key}")
        answer: dict[str, Any] = found(self.evidence, key)
        return answer

    @property
    def is_managed(self) -> bool:
        return self.plan.mode("gpu") == "managed" and self.profile is not None

    def listed(self, tool: str) -> list[Gpu]:
        gpus: list[Gpu] = read(tool, self.seen[tool]["text"]).figures.get("gpus", [])
        return gpus

    @cached_property
    def slots(self) -> list[str]:
        """Where the GPUs should be. The driver numbers them in this order, and anew when one is gone."""
        if not self.profile:
            return sorted({gpu["pci"] for tool in ("lspci", "query") for gpu in self.listed(tool)})
        if self.profile.pci:
            return sorted(self.profile.pci)
        own = sorted({gpu["pci"] for tool in ("lspci", "query") for gpu in self.listed(tool)})
        if len(own) >= self.profile.count:
            return own
        alike = fleet(self.plan, self.evidence, self.host.profile, "lspci")
        others = Counter(tuple(sorted(gpu["pci"] for gpu in gpus)) for gpus in alike)
        whole = (slots for slots, _ in others.most_common() if len(slots) == self.profile.count and {*own} < {*slots})
        return list(next(whole, own))

    def name(self, pci: str) -> str:
        return f"GPU {self.slots.index(pci)} ({pci})" if pci in self.slots else f"the device at {pci}"

    def complaint(self) -> str:
        query = self.seen["query"]
        errors = read("query", query["text"]).errors
        return str(errors[0] if "<nvidia_smi_log>" in query["text"] and errors else query["text"].strip())[:300]

    @cached_property
    def fallen(self) -> list[str]:
        """The GPUs that the bus or the driver has given up."""
        lost = {gpu["pci"] for tool in ("lspci", "query") for gpu in self.listed(tool) if gpu["lost"]}
        if self.listed("query") or self.listed("lspci"):
            lost |= {*self.slots} - {gpu["pci"] for gpu in self.listed("query") or self.listed("lspci")}
        return sorted(lost)

    @cached_property
    def gpus(self) -> list[Gpu]:
        """Those that answer nvidia-smi. If none does, the error has the code of the check that says why."""
        if gpus := [gpu for gpu in self.listed("query") if not gpu["lost"]]:
            return gpus
        loaded, installed = (self.seen["loaded"] or {}).get("version"), self.seen["installed"]
        code = "gpu.driver_mismatch" if loaded and installed and loaded != installed else "gpu.driver_down"
        raise CannotCheckError(f"nvidia-smi lists no GPU: {self.complaint()}", "gpu.missing" if self.fallen else code)

    def named(self, gpus: Iterable[Gpu]) -> str:
        return ", ".join(self.name(gpu["pci"]) for gpu in gpus)

    def unreadable(self, message: str) -> CannotCheckError:
        """A lost GPU fails the tools for all the others. That is the same finding."""
        return CannotCheckError(message, "gpu.missing") if self.fallen else CannotCheckError(message)

    def faults(self, *kinds: str) -> Iterator[Fault]:
        """What the GPUs say of themselves, as `read` and monitoring judge it."""
        for gpu in self.gpus:
            for kind, what in nvidia_smi.faults(gpu):
                if kind in kinds:
                    yield f"gpu.{kind}", f"{self.name(gpu['pci'])} {what}"

    def require(self, topic: str) -> None:
        """Raise an error unless every GPU gives every field of the topic."""
        unread = {gpu["pci"]: gaps for gpu in self.gpus if (gaps := gpu_fields.about(topic, gpu))}
        if not unread:
            return
        message = "; ".join(f"{self.name(pci)} {gpu_fields.describe(gaps)}" for pci, gaps in unread.items())
        if len(unread) == len(self.gpus) and all(gap["text"] is None for gaps in unread.values() for gap in gaps):
            raise NotCollectedError(message, "gpu.unreadable")
        needs_reset = all(gpu["answers_with_reset"] for gpu in self.gpus if gpu["pci"] in unread)
        raise CannotCheckError(message, "gpu.reset" if needs_reset else "gpu.unreadable")

    def output(self, tool: str) -> Reading:
        output = self.seen.get(tool, {"status": None, "text": "it was not run"})
        if output["status"] != 0:
            raise self.unreadable(f"cannot read {tool}: {output['text'].strip()[-300:]}")
        return read(tool, output["text"])

    def verdict(self, faults: Iterable[Fault], otherwise: str, needs: str = "") -> Result:
        """One finding for each code, which names every GPU that has it. A pass ``needs`` the fields of a topic."""
        if failure := failed_by_code(self.host.name, faults):
            return failure
        if needs:
            self.require(needs)
        return passed(otherwise)


def gpu_hosts(plan: Plan) -> list[str]:
    """The nodes that may have GPUs. A GPU is checked even where the profile does not describe it."""
    return [host.name for host in plan.in_service() if host.role == "gpu" or host.hardware.gpus]


def has_gpus(evidence: Evidence, host: Node) -> bool:
    return bool(host.hardware.gpus or count_gpus(fact(evidence, host.name, "pci")))


def _after_the_loads(judge: Callable[[GpuNode], Result], node: GpuNode) -> Result:
    when = "after the loads, "
    try:
        result = judge(replace(node, step=AFTER))
    except CannotCheckError as error:
        raise type(error)(f"{when}{error}", error.code) from None
    causes = tuple(replace(cause, message=when + cause.message) for cause in result.causes)
    return replace(result, message=when + result.message, causes=causes)


def on_each_gpu_node(
    name: str, judge: Callable[[GpuNode], Result], *probes: str, again: bool = False, even_with_none: bool = False
) -> Check:
    """A check of a node's GPUs. With ``again``, a node that passed before the loads must also pass after them."""

    def judged(plan: Plan, evidence: Evidence, host: str) -> Result:
        node = GpuNode(plan, evidence, plan.hosts[host])
        if not (even_with_none or has_gpus(evidence, node.host)):
            return not_applicable("it has no GPU")
        result = judge(node)
        if again and result.status is Status.PASS and "manifest" in evidence and was_collected(evidence, AFTER):
            return _after_the_loads(judge, node)
        return result

    return Check(name, ("gpu",), (BEFORE, *probes), gpu_hosts, judged)
