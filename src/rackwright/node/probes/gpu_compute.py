"""Multiplies matrices and copies memory on each GPU: ``python -c THIS gpu|cpu SECONDS PCI=UUID...``.

The inputs are seeded, so GPUs of one model must give the same bits, every time. Each GPU has a process of its own,
which prints one line of JSON. So a GPU that crashes or hangs costs the others nothing.

With RACKWRIGHT_UNTIL set to a time and a most of seconds, the tests repeat until then.
"""

import hashlib
import json
import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.synchronize import Lock
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import torch  # type: ignore[import-not-found]

Work = Callable[[torch.Tensor], object]
"""It writes its result into the tensor."""
Figures = dict[str, Any]


class Sizes(NamedTuple):
    side: int
    memory_bytes: int
    """On a GPU, far more than its L2 cache holds."""
    copy_bytes: int
    share: float
    """The part of SECONDS that each test takes."""
    rest_s: float
    """Between repeats of all tests. The CPUs are the node's own too."""


SIZES = {"gpu": Sizes(8192, 2**30, 2**28, 0.25, 0), "cpu": Sizes(128, 2**18, 2**18, 0.05, 5)}
_TYPES = {"fp64": "float64", "fp32": "float32", "tf32": "float32", "fp16": "float16", "bf16": "bfloat16"}
_SINCE = {"fp64": (0, 0), "fp32": (0, 0), "fp16": (7, 0), "tf32": (8, 0), "bf16": (8, 0), "fp8": (8, 9)}
"""The compute capability that each precision needs."""
_LEAST_RUNS, _COPY_S, _TURN_S = 5, 0.5, 60


def _seconds(work: Callable[[], object], device: str) -> float:
    if device == "cpu":  # Its processes share cores, so the clock on the wall would time them all.
        started = time.process_time()
        work()
        return time.process_time() - started
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    work()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1e3


def _measure(work: Work, out: torch.Tensor, amount: float, device: str, seconds: float) -> Figures:
    """Repeat the work, and compare the bits of each result with the first."""
    _seconds(partial(work, out), device)
    bits = out.view(torch.int64)
    first, times, differing = bits.clone(), list[float](), 0
    deadline = time.monotonic() + seconds
    while len(times) < _LEAST_RUNS or time.monotonic() < deadline:
        bits.zero_()  # Or a lost write would leave the last run's right answer.
        times.append(_seconds(partial(work, out), device))
        differing += not torch.equal(bits, first)
    digest = hashlib.sha256(first.cpu().numpy()).hexdigest()[:16]
    return {"rate": amount / median(times), "repeats": len(times), "differing": differing, "digest": digest}


def _matmul(precision: str, side: int, device: str, seconds: float) -> Figures:
    """In TFLOP/s. Random inputs draw the power that training does, and zeros would run faster."""
    torch.manual_seed(0)
    torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
    kind = getattr(torch, _TYPES.get(precision, "float8_e4m3fn"))
    left, right = (torch.randn(side, side, device=device).to(kind) for _ in range(2))
    out = torch.empty(side, side, dtype=torch.bfloat16 if precision == "fp8" else kind, device=device)
    scale = torch.ones((), device=device)

    def multiply(out: torch.Tensor) -> None:
        if precision == "fp8":
            torch._scaled_mm(left, right.t(), scale_a=scale, scale_b=scale, out_dtype=out.dtype, out=out)
        else:
            torch.mm(left, right.t(), out=out)

    return _measure(multiply, out, 2 * side**3 / 1e12, device, seconds)


def _buffer(size: int, place: str) -> torch.Tensor:
    if place == "pinned":
        return torch.empty(size // 8, dtype=torch.int64, pin_memory=True)
    return torch.empty(size // 8, dtype=torch.int64, device=place)


def _copy(size: int, origin: str, target: str, device: str, seconds: float) -> Figures:
    """In GB/s of the bytes that arrive."""
    torch.manual_seed(0)
    source = _buffer(size, origin).random_(-(2**63), None)
    return _measure(
        lambda out: out.copy_(source, non_blocking=True), _buffer(size, target), size / 1e9, device, seconds
    )


def _stay_near(pci: str) -> None:
    """Keep to the GPU's own cores, so that the host's buffers are in their memory. A pod may have none of them."""
    with suppress(OSError):
        mask = int(Path(f"/sys/bus/pci/devices/{pci}/local_cpus").read_text().replace(",", ""), 16)
        os.sched_setaffinity(0, [core for core in range(mask.bit_length()) if mask >> core & 1])


@contextmanager
def _in_turn(turn: Lock) -> Iterator[None]:
    """Two GPUs may share a link to the CPU. One that hangs in its turn does not keep the others waiting for ever."""
    has_turn = turn.acquire(timeout=_TURN_S)
    try:
        yield
    finally:
        if has_turn:
            turn.release()


def _tests(kind: str, seconds: float, turn: Lock) -> Figures:
    sizes = SIZES[kind]
    seconds *= sizes.share
    device, host, product, capability, multiprocessors = "cpu", "cpu", "CPU", (0, 0), 0
    if kind == "gpu":
        gpu = torch.cuda.get_device_properties(0)
        device, host, product = "cuda", "pinned", gpu.name
        capability, multiprocessors = (gpu.major, gpu.minor), gpu.multi_processor_count
    matmul = {name: _matmul(name, sizes.side, device, seconds) for name in _SINCE if capability >= _SINCE[name]}
    memory = _copy(sizes.memory_bytes, device, device, device, seconds)
    memory["rate"] *= 2  # A data sheet counts what is read and what is written.
    with _in_turn(turn):
        ways = {"to_gpu": (host, device), "from_gpu": (device, host)}
        copies = {name: _copy(sizes.copy_bytes, *way, device, min(seconds, _COPY_S)) for name, way in ways.items()}
    about = {"device": device, "product": product, "multiprocessors": multiprocessors, "capability": capability}
    return about | {"torch": torch.__version__, "tests": matmul | {"memory": memory} | copies}


def _repeated(kind: str, seconds: float, turn: Lock) -> Figures:
    """Return the figures of all repeats as one run's. Another starts only if it can end in time."""
    at, most_s = map(float, os.environ.get("RACKWRIGHT_UNTIL", "0 0").split())
    started = time.monotonic()
    deadline, runs = started + min(at - time.time(), most_s), [_tests(kind, seconds, turn)]
    while (now := time.monotonic()) + SIZES[kind].rest_s + (now - started) / len(runs) < deadline:
        time.sleep(SIZES[kind].rest_s)
        runs.append(_tests(kind, seconds, turn))
    for name, first in runs[0]["tests"].items():
        each = [run["tests"][name] for run in runs]
        first["differing"] = sum(test["differing"] + (test["digest"] != first["digest"]) for test in each)
        first |= {"rate": median(test["rate"] for test in each), "repeats": sum(test["repeats"] for test in each)}
    return runs[0]


def _one_gpu(kind: str, seconds: float, turn: Lock, pci: str, uuid: str) -> None:
    os.environ["CUDA_VISIBLE_DEVICES"] = uuid
    torch.set_num_threads(1)
    if kind == "gpu":
        _stay_near(pci)
    try:
        figures = _repeated(kind, seconds, turn)
    except (RuntimeError, AssertionError) as error:  # The second is PyTorch's word for a build without CUDA.
        figures = {"error": str(error).partition("\n")[0][:300]}
    os.write(1, f"\n{json.dumps({'pci': pci, **figures})}\n".encode())


def main(kind: str, seconds: str, *gpus: str) -> None:
    # CUDA has not started yet, so each fork can choose its GPU, and PyTorch is loaded only once.
    forks = multiprocessing.get_context("fork")
    turn = forks.Lock()
    workers = [forks.Process(target=_one_gpu, args=(kind, float(seconds), turn, *gpu.split("="))) for gpu in gpus]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


if __name__ == "__main__":
    main(*sys.argv[1:])
