"""Checks judge evidence against the plan. They do no I/O."""

from rackwright.acceptance.checks import (
    bandwidth,
    base,
    bmc,
    cabling,
    ethernet,
    gpu_health,
    gpu_links,
    gpu_load,
    gpu_model,
    gpu_stack,
    hosts,
    infiniband,
    kubernetes,
    monitoring,
    mpi,
    nccl,
    pod_adapters,
    rails,
    recovery,
    roce,
    roce_load,
    s3,
    scale,
    scaling,
    storage,
    subnet,
)
from rackwright.acceptance.checks.check import Check

CHECKS: dict[str, Check] = {
    check.name: check
    for module in (
        hosts,
        bmc,
        base,
        ethernet,
        bandwidth,
        infiniband,
        cabling,
        subnet,
        rails,
        roce,
        roce_load,
        gpu_stack,
        gpu_model,
        gpu_health,
        gpu_links,
        gpu_load,
        scale,
        storage,
        s3,
        kubernetes,
        recovery,
        pod_adapters,
        nccl,
        mpi,
        scaling,
        monitoring,
    )
    for check in module.CHECKS
}
