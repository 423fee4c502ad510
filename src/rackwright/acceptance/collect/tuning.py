"""The benchmark that ``rackwright tune`` repeats: a large all-reduce on all the free nodes of one profile."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rackwright.acceptance.checks import mpi, nccl
from rackwright.acceptance.checks.jobs import gpus_of
from rackwright.acceptance.collect import gather, job_pods, jobs
from rackwright.acceptance.collect.collector import Collector
from rackwright.acceptance.tuning import Measure, Settings
from rackwright.adapters.launcher import Group
from rackwright.base.errors import RackwrightError


@contextmanager
def benchmark(collector: Collector, library: str, say: Callable[[str], None]) -> Iterator[tuple[Group, Measure]]:
    def measure(settings: Settings) -> float:
        if library == "nccl":
            output = jobs.run_nccl(collector, [hosts], "all_reduce", settings)[hosts]
            run = nccl.read_run(output, len(hosts), gpus_of(collector.plan, hosts[0]))
            rate, error = run.rate, run.error
        else:
            seconds = 2 * mpi.LARGE / jobs.mpi_bytes_s(collector, hosts[0])
            outputs = jobs.run_osu(collector, [hosts], "osu_allreduce", f"{mpi.LARGE}:{mpi.LARGE}", seconds, settings)
            rows = mpi.read_rows(outputs[hosts], "latency_us", mpi.LARGE)
            rate, error = (0, rows) if isinstance(rows, str) else (mpi.LARGE / rows[mpi.LARGE] / 1e3, "")
        if error:
            say(f"  a run failed: {error}")
        return rate

    with collector.at_end:
        for _ in gather(collector, ("kubernetes", "pod-traffic", "job-pods")):
            pass
        chosen = collector.scope.nodes
        running = job_pods.running(collector, "nccl" if library == "nccl" else "osu")
        fleets = [[host for host in fleet if not chosen or host in chosen] for fleet in running.values()]
        hosts = tuple(sorted([[], *fleets], key=len)[-1])
        if len(hosts) < 2:
            entries = collector.gathered.items()
            causes = [
                f"{key.rpartition('/')[2]}: {e['error']}" for key, e in entries if "job-pods" in key and "error" in e
            ]
            raise RackwrightError("\n".join(["tuning needs two free GPU nodes of one profile", *causes[:10]]))
        yield hosts, measure
