"""Collects evidence from a cluster into a folder. The checks see only that folder."""

import hashlib
import ssl
from collections.abc import Callable, Collection, Iterator
from contextlib import nullcontext
from datetime import datetime, timezone
from functools import partial
from pathlib import Path
from typing import Any

from rackwright.acceptance import folder
from rackwright.acceptance.checks.burn_in import STEP as BURN_IN
from rackwright.acceptance.checks.check import has_step
from rackwright.acceptance.checks.gpu_load import SAMPLES
from rackwright.acceptance.checks.gpu_node import AFTER, BEFORE
from rackwright.acceptance.checks.signs import AFTER as SIGNS_AFTER
from rackwright.acceptance.checks.signs import BEFORE as SIGNS
from rackwright.acceptance.collect import (
    bandwidth,
    blob_cache,
    bmcs,
    burn_in,
    fabric,
    gpus,
    job_pods,
    jobs,
    kubernetes,
    lost_nodes,
    monitoring,
    rails,
    recovery,
    roce,
    s3,
    scale,
    shared_read,
    signs,
    slurm,
    switches,
    waiting,
)
from rackwright.acceptance.collect.collector import Collector
from rackwright.acceptance.collect.scope import ALL, Scope
from rackwright.base.errors import RackwrightError
from rackwright.fabric.audit import listing
from rackwright.plan import Plan


def _ca(collector: Collector) -> dict[str, Any]:
    first = collector.secret("ca_certificate").partition(ssl.PEM_FOOTER)[0] + ssl.PEM_FOOTER
    return {"ca": {"fingerprint": hashlib.sha256(ssl.PEM_cert_to_DER_cert(first.strip())).hexdigest()}}


# They run one after another, so that no load disturbs another's measurement.
STEPS: dict[str, Callable[[Collector], dict[str, Any]]] = {
    "facts": lambda collector: {f"facts/{host}": facts for host, facts in collector.facts.items()},
    "services": kubernetes.services,
    "recovery": recovery.collect,
    "slurm-host": slurm.hosts,
    "resting": waiting.excluded_from_load,
    "ca": _ca,
    "bmc": bmcs.collect,
    BEFORE: partial(gpus.read_state, BEFORE),
    SIGNS: partial(signs.read, SIGNS),
    "gpu-diag": gpus.diagnose,
    "scale": scale.read_state,
    "scale-usage": scale.usage,
    "monitoring": monitoring.collect,
    "switches": switches.collect,
    "fabric": fabric.sweep,
    "counters-before": partial(fabric.counters, "before"),
    "rails": rails.collect,
    "roce": roce.ports,
    "roce-paths": roce.paths,
    "roce-load": roce.load,
    "bandwidth-management": partial(bandwidth.collect, "management"),
    "bandwidth-data": partial(bandwidth.collect, "data"),
    "shared-read": shared_read.collect,
    "s3-round-trip": s3.round_trip,
    "s3-wrong-secret": s3.wrong_secret,
    "s3-isolation": s3.isolation,
    "blob-cache": blob_cache.collect,
    "s3-throughput": s3.throughput,
    "kubernetes": kubernetes.nodes,
    "pod-traffic": kubernetes.traffic,
    "gang": kubernetes.gang,
    "inference": kubernetes.inference,
    "slurm": slurm.nodes,
    "slurm-accounts": slurm.accounts,
    "slurm-job": slurm.jobs,
    "job-pods": job_pods.start,
    **{step: partial(jobs.collect, step) for step in jobs.STEPS},
    SAMPLES: gpus.samples,
    BURN_IN: burn_in.collect,
    AFTER: partial(gpus.read_state, AFTER),
    SIGNS_AFTER: partial(signs.read, SIGNS_AFTER),
    "counters-after": partial(fabric.counters, "after"),
}
_LOADS = {
    "gpu-diag",
    "rails",
    "roce-load",
    "bandwidth-management",
    "bandwidth-data",
    "shared-read",
    "s3-throughput",
    "job-pods",
    SAMPLES,
}
# A node that dies in one of these spoils its partners' figures too.
_AMONG_NODES = {*_LOADS - {"gpu-diag", "job-pods", SAMPLES}, "roce-paths", "pod-traffic", *jobs.STEPS}


def steps_for(plan: Plan, probes: Collection[str], scope: Scope = ALL) -> list[str]:
    """The steps that a collection runs, in order."""
    wanted = {"facts", *probes}
    if loads := _LOADS & wanted:
        wanted |= {"resting", "services"} if plan.mode("kubernetes") != "off" else {"resting"}
    if ("job-pods" in wanted or (loads and scope.wait_s)) and plan.slurm_controllers:
        wanted.add("slurm-host")
    if "slurm-job" in wanted:
        wanted |= {"resting", "services"}
    if loads - {"gpu-diag", SAMPLES} or ("gpu-diag" in loads and plan.cluster.gpu.diag_level > 1):
        wanted |= {after for before, after in ((BEFORE, AFTER), (SIGNS, SIGNS_AFTER)) if before in wanted}
    return [name for name in STEPS if name in wanted and has_step(plan, name)]


def _run(name: str, collector: Collector, is_sampled: bool) -> dict[str, Any]:
    try:
        with gpus.sampling(name, collector) if is_sampled else nullcontext():
            return STEPS[name](collector)
    except burn_in.BrokenOffError:
        raise
    except (RackwrightError, ValueError) as error:  # A missing secret stops only the steps that need it.
        return {name: {"error": str(error)}}


def gather(collector: Collector, probes: Collection[str], first: str = "facts") -> Iterator[dict[str, Any]]:
    """What each step finds. The caller closes ``collector.at_end``."""
    steps, progress = steps_for(collector.plan, probes, collector.scope), collector.progress
    for name in steps[steps.index(first) :]:
        progress(f"collecting {name}")
        blamed = set(collector.blamed)
        entries = _run(name, collector, SAMPLES in probes)
        lost = lost_nodes.find(collector, name) if name in {*_AMONG_NODES, "gpu-diag", steps[-1]} else {}
        if lost and name in _AMONG_NODES:
            progress(f"collecting {name} again, without {listing(key.removeprefix('facts/') for key in lost)}")
            collector.blamed = blamed
            entries = _run(name, collector, SAMPLES in probes)
            lost |= lost_nodes.find(collector, name)
        entries |= lost
        collector.gathered.update(entries)
        yield entries


def collect(
    collector: Collector, probes: Collection[str], into: Path, level: str = "quick", description: str = ""
) -> None:
    """A burn-in that was cut off in this folder goes on after its last whole round."""
    plan, settings = collector.plan, collector.plan.cluster.validation
    asked = {
        "site": plan.cluster.name,
        "level": level,
        "seconds": settings.seconds,
        "nodes": list(collector.scope.nodes),
    }
    asked |= {"hours": settings.burn_in_hours, "launcher": settings.launcher, "description_sha256": description}
    asked |= {"steps": steps_for(plan, probes, collector.scope)}
    collector.save = partial(folder.save, into, is_durable=level == "burn-in")
    if is_resumed := folder.is_cut_off_burn_in(into):
        folder.require_same(into, asked)
        collector.resume(folder.load(into, plan.cluster.name))
    else:
        folder.begin(into, asked | {"collected": datetime.now(timezone.utc).isoformat(timespec="seconds")})
    with collector.at_end:
        for entries in gather(collector, probes, BURN_IN if is_resumed else "facts"):
            collector.save(entries)
    folder.finish(into)
