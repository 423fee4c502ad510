"""Asks each node about its GPUs, has DCGM test them, and samples them while a step loads them."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread
from typing import Any

from rackwright.acceptance.checks.gpu_load import SAMPLES
from rackwright.acceptance.checks.gpu_node import gpu_hosts
from rackwright.acceptance.collect import job_pods
from rackwright.acceptance.collect.collector import Collector
from rackwright.adapters.remote import WORKERS, in_parallel

_DIAG_LIMITS_S = {1: 300, 2: 1200, 3: 3600, 4: 4 * 3600}
_SAMPLING_LIMIT_S, _LAST_SAMPLE_S = 48 * 3600, 90


def _ask(collector: Collector, step: str, seconds: int, workers: int | None, **arguments: int) -> dict[str, Any]:
    def probe(host: str) -> dict[str, Any]:
        obstacle = collector.load_obstacle if arguments.get("diag_level", 1) > 1 else collector.obstacle
        return obstacle(host) or collector.remote.probe(host, "gpus", seconds, **arguments)

    return {f"{step}/{host}": answer for host, answer in in_parallel(probe, gpu_hosts(collector.plan), workers).items()}


def read_state(step: str, collector: Collector) -> dict[str, Any]:
    return _ask(collector, step, 300, WORKERS)


def diagnose(collector: Collector) -> dict[str, Any]:
    settings = collector.plan.cluster.gpu
    limit = _DIAG_LIMITS_S[settings.diag_level]
    if not settings.dcgm:
        return {}
    return _ask(collector, "gpu-diag", limit + 30, None, diag_level=settings.diag_level, limit_s=limit)


def _loaded_by(step: str, collector: Collector) -> list[str]:
    cluster = collector.plan.cluster
    if step == "gpu-diag" and cluster.gpu.dcgm and cluster.gpu.diag_level > 1:
        return [host for host in gpu_hosts(collector.plan) if not collector.load_obstacle(host)]
    if step == "nccl" or (step in ("gpu-compute", "scaling") and cluster.validation.training_device == "gpu"):
        return [host for hosts in job_pods.running(collector, step).values() for host in hosts]
    return []


@contextmanager
def sampling(step: str, collector: Collector) -> Iterator[None]:
    """Sample the GPUs that a step loads, for as long as it runs."""
    hosts, token, probe = _loaded_by(step, collector), secrets.token_hex(8), collector.remote.probe
    answers: dict[str, dict[str, Any]] = {}

    def sample(host: str) -> None:
        answers[host] = probe(host, "gpu_samples", _SAMPLING_LIMIT_S, token=token)

    # The connection to a node that dies under load takes minutes to end, so nothing waits for these threads for long.
    threads = [Thread(target=sample, args=(host,), daemon=True) for host in hosts]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        in_parallel(lambda host: probe(host, "gpu_samples", 30, token=token, stop=True), hosts)
    deadline = time.monotonic() + _LAST_SAMPLE_S
    for host, thread in zip(hosts, threads, strict=True):
        thread.join(max(0, deadline - time.monotonic()))
        collector.gpu_samples.setdefault(host, {})[step] = answers.get(host, {"error": "its samples did not come back"})


def samples(collector: Collector) -> dict[str, Any]:
    return {
        f"{SAMPLES}/{host}": collector.load_obstacle(host) or {"steps": collector.gpu_samples.get(host, {})}
        for host in gpu_hosts(collector.plan)
    }
