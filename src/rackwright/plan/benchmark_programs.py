"""The programs that the benchmarks run, and how a node that has no container for them gets each."""

from collections.abc import Collection

from rackwright.plan.core import Plan

COLLECTIVES = ("all_reduce", "all_gather", "alltoall")
_OSU = ("osu_bw", "osu_latency", "osu_allreduce")
_SOURCES = {
    **dict.fromkeys(("python", "torch"), "`pip install torch numpy` in a virtual environment"),
    "mpirun": "Open MPI",
    "mpiexec.hydra": "MVAPICH",
    **{f"{name}_perf_mpi": "NVIDIA's nccl-tests, built with `make MPI=1 NAME_SUFFIX=_mpi`" for name in COLLECTIVES},
    **dict.fromkeys(_OSU, "the OSU micro-benchmarks"),
}


def programs(plan: Plan) -> dict[str, tuple[str, ...]]:
    """Return what each step needs."""
    return {
        "gpu-compute": ("python", "torch"),
        "nccl": ("python", "mpirun", *(f"{name}_perf_mpi" for name in COLLECTIVES)),
        "osu": ("python", "mpirun" if plan.cluster.validation.mpi == "openmpi" else "mpiexec.hydra", *_OSU),
        "scaling": ("python", "torch"),
    }


def advice(plan: Plan, step: str, lacks: Collection[str]) -> str | None:
    """Say how to get what a step needs and a node lacks, if there is any such program."""
    if not (absent := [name for name in programs(plan)[step] if name in lacks]):
        return None
    sources = ", ".join(dict.fromkeys(_SOURCES[name] for name in absent))
    return (
        f"it lacks {', '.join(absent)}. Install Apptainer or Docker, and validation brings its own. "
        f"Or install {sources}, and list the folders in validation.path"
    )


def install_advice(tools: Collection[str]) -> str:
    """Say how to get the programs that always run on the node itself."""
    return f"Run `apt install {' '.join('perftest' if tool == 'ib_write_bw' else tool for tool in tools)}` there"
