"""The rules that span several values. Each yields the problems that it finds."""

from rackwright.site.problems import Problem
from rackwright.site.rules import (
    access,
    addresses,
    agreement,
    automation,
    fabric,
    gpu,
    kubernetes,
    layers,
    mounts,
    nodes,
    provisioning,
    repair,
    roce,
    routed,
    schedulers,
    storage,
)
from rackwright.site.rules.subject import Subject


def find_problems(subject: Subject) -> list[Problem]:
    basics = (addresses, routed, nodes, agreement, fabric, roce)
    modules = (*basics, gpu, layers, storage, mounts, provisioning, kubernetes, schedulers, access, automation, repair)
    return [problem for module in modules for rule in module.RULES for problem in rule(subject)]
