"""The facts of each GPU model, from gpu_models.yml, and whether a profile's name for a GPU means a product."""

import re
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

import yaml

_BRANDS = {"nvidia", "tesla", "dgx", "hgx", "tensor", "core", "gpu", "generation", "nvl36", "nvl72"}
_SIZE = re.compile(r"(\d+)gb")


@dataclass(frozen=True)
class GpuModel:
    form: Literal["sxm", "pcie"] | None = None
    memory_mib: int | None = None
    power_w: int | None = None
    pcie_generation: int | None = None
    nvlinks: int | None = None
    nvlink_gbytes_s: int | None = None
    nvswitch: Literal["board", "rack"] | None = None
    memory_gbytes_s: int | None = None
    tflops_s: dict[str, float] = field(default_factory=dict)

    @property
    def pcie_width(self) -> int | None:
        return 16 if self.pcie_generation else None


@lru_cache(maxsize=1024)
def _words(name: str) -> frozenset[str]:
    """H100-SXM5-80G and "H100 80 GB SXM" have the same."""
    text = re.sub(r"\b(\d+) ?g(?:i?b)?\b", r"\1gb", re.sub(r"(sxm|hbm)\d\w?", r"\1", name.lower()))
    return frozenset(re.findall(r"[a-z0-9]+", text)) - _BRANDS


@cache
def _models() -> dict[frozenset[str], GpuModel]:
    listed = yaml.safe_load(Path(__file__).with_suffix(".yml").read_text(encoding="utf-8"))
    return {_words(name): GpuModel(**facts) for name, facts in listed.items()}


def model_of(product: str) -> GpuModel:
    """Return the facts of a product as nvidia-smi names it. One that is not listed has none."""
    return _models().get(_words(product), GpuModel())


def is_meant(described: str, product: str, memory_mib: int | None) -> bool:
    """Whether all that a profile's `model` says is true of a product. H100 means any H100, and H100 SXM only that."""
    form = model_of(product).form

    def holds(word: str) -> bool:
        if size := _SIZE.fullmatch(word):  # Vendors round, and ECC takes up to a sixteenth.
            return memory_mib is None or 0.9 < memory_mib / 1024 / max(int(size[1]), 1) < 1.1
        return word == "hbm" or (word in ("sxm", "pcie") and form in (word, None))

    return all(map(holds, _words(described) - _words(product)))
