"""What a site can say of its validation."""

from typing import Annotated, Literal

from pydantic import Field

from rackwright.site import fields as f
from rackwright.site.fields import AnyCase, OneOrMore, Section
from rackwright.site.kubernetes import Variable
from rackwright.site.slurm import Line

Share = Annotated[float, Field(gt=0, le=1)]
MOST_HOURS = 720
LauncherName = Literal["pods", "slurm", "ssh"]
_Path = Annotated[str, f.matching(r"/[\w./+-]+", "an absolute path")]


class Targets(Section):
    """Replacements for derived targets."""

    ethernet_efficiency: Share | None = None
    rail_efficiency: Share | None = None
    rail_gbits_s: f.Rate | None = None
    """What each rail must carry each way. A rail that does so passes, even if its peers are faster."""
    rail_latency_us: f.Rate | None = None
    nccl_node_gbytes_s: f.Rate | None = None
    """The least bus bandwidth of an all-reduce within one node."""
    nccl_gbytes_s: f.Rate | None = None
    """The same across nodes."""
    mpi_gbytes_s: f.Rate | None = None
    mpi_latency_us: f.Rate | None = None
    scaling_efficiency: Share | None = None
    shared_read_gbytes_s: f.Rate | None = None
    client_read_gbytes_s: f.Rate | None = None
    read_latency_ms: f.Rate | None = None
    s3_read_gbytes_s: f.Rate | None = None
    s3_write_gbytes_s: f.Rate | None = None
    inference_latency_ms: f.Rate | None = None
    inference_requests_s: f.Rate | None = None
    matmul_efficiency: Share = 0.5
    """The part of its data sheet's dense rate that a GPU must reach, at each precision."""
    gpu_memory_efficiency: Share = 0.7
    """The same for its memory's bandwidth."""
    host_copy_efficiency: Share = 0.5
    """The part of its PCIe link's rate that a copy to or from the host must reach."""
    under_peers: Share = 0.05
    """How far a GPU, or a node in NCCL, MPI, training and reading, may stay under its peers, beyond their noise."""


class Validation(Section):
    seconds: Annotated[int, Field(ge=1, le=600)] = 10
    """The length of each load test."""
    burn_in_hours: Annotated[float, Field(ge=0.001, le=MOST_HOURS)] | None = None
    """How long a burn-in runs all loads together, unless --hours says. By default 4."""
    file_mib: Annotated[int, Field(ge=8, le=2**20)] = 1024
    """The size of each file that fio reads."""
    readers: Annotated[int, Field(ge=1, le=256)] = 16
    """fio processes, and files, on each client."""
    mpi: AnyCase[Literal["openmpi", "mvapich"]] = "openmpi"
    """The MPI that the OSU benchmarks in the `pytorch` image are built for."""
    osu_folder: _Path = "/opt/hpcx/ompi/tests/osu-micro-benchmarks"
    """Where they are in that image."""
    training_device: AnyCase[Literal["gpu", "cpu"]] = "gpu"
    """What the scaling run and the GPU tests compute on. With `cpu`, real GPUs are left untested."""
    launcher: AnyCase[LauncherName] | None = None
    """What starts the GPU tests, NCCL, OSU and training. By default each node's own scheduler, or else SSH."""
    image_file: _Path | None = None
    """Outside pods: an Apptainer image that every node can read, in place of fetching the `pytorch` image."""
    path: OneOrMore[_Path] = Field(default=[])
    """Outside pods: the folders of the nodes' own python, mpirun and nccl-tests, to use in place of a container."""
    environment: dict[Variable, Line] = Field(default={})
    """Variables for the benchmarks alone, such as NCCL's and UCX's."""
    undescribed_hosts: OneOrMore[Line] = Field(default=[])
    """Hosts that `discover` was asked for, and could not describe. While there are any, a run is at best partial."""
