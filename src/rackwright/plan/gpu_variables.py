"""The variables of the gpu role."""

from functools import cache
from typing import Any

from rackwright.plan.core import Plan
from rackwright.site.gpu_versions import limits, stack
from rackwright.site.ranges import expand
from rackwright.site.roster import Node


@cache
def _members(nodes: str) -> frozenset[str]:
    return frozenset(expand(nodes))


def mig_layout(plan: Plan, host: Node) -> dict[int, list[str]]:
    """The instances of each GPU that is split, by its index."""
    count = host.hardware.gpus.count if host.hardware.gpus else 0
    layouts = [layout for layout in plan.cluster.gpu.mig if host.name in _members(layout.nodes)]
    return {index: layout.instances for layout in layouts for index in layout.gpus or range(count)}


def group_variables(plan: Plan, group: str) -> dict[str, Any]:
    cluster, settings = plan.cluster.for_group(group), plan.cluster.gpu
    hardware = cluster.hardware(cluster.groups[group])
    if not hardware.gpus or plan.mode("gpu") != "managed":
        return {}
    chosen = stack(cluster, hardware)
    return {
        "gpu_driver_version": cluster.versions.nvidia_driver,
        "gpu_architecture": hardware.gpus.architecture,
        "gpu_nvswitch": hardware.gpus.needs_fabric_manager,
        "gpu_kernel": cluster.versions.kernel or "",
        "gpu_source": settings.packages,
        "gpu_repository": settings.repository.model_dump() if settings.repository else {},
        "gpu_modules": chosen.modules,
        "gpu_peermem": chosen.gpudirect == "peermem",
        "gpu_disable_acs": settings.acs == "disable",
        "gpu_container_toolkit": settings.container_toolkit,
        "gpu_dcgm": settings.dcgm,
        "gpu_exporter": settings.exporter,
        "preflight_gpu_limits": [limit.plain() for limit in limits(cluster, hardware)],
    }


def host_variables(plan: Plan, host: Node) -> dict[str, Any]:
    layout = mig_layout(plan, host)
    return {"gpu_mig": [{"gpu": index, "instances": layout[index]} for index in sorted(layout)]} if layout else {}
