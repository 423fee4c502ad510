"""What the repair service needs of a site."""

from collections.abc import Iterator

from rackwright.site.problems import Problem
from rackwright.site.rules.subject import Subject

_NEEDS = {
    "monitoring": (["managed"], "to learn of faults"),
    "postgresql": (["managed"], "for its state"),
    "ca": (["managed", "external"], "for PostgreSQL's certificates"),
    "gpu": (["managed", "external"], "to check a node's GPUs"),
    "benchmarks": (["managed", "external"], "to prove a node under load"),
}


def needs(subject: Subject) -> Iterator[Problem]:
    cluster, place = subject.cluster, ("layers", "repair")
    if cluster.layers.repair == "off":
        return
    for layer, (modes, purpose) in _NEEDS.items():
        if getattr(cluster.layers, layer) not in modes:
            remedy = f"Set layers.{layer} to {' or '.join(modes)}, or layers.repair to off."
            yield subject.problem(place, f"repair needs the layer {layer}, {purpose}", remedy)
    if not cluster.monitoring.cordon_share:
        message = "repair begins with a cordon, and monitoring.cordon_share allows none"
        yield subject.problem(place, message, "Raise it, or set layers.repair to off.")
    has_kubernetes = cluster.kubernetes and cluster.layers.kubernetes == "managed"
    has_slurm = cluster.slurm and cluster.layers.slurm != "off"
    if not (has_kubernetes or has_slurm or subject.written("kubernetes") or subject.written("slurm")):
        yield subject.problem(
            place, "repair needs a scheduler", "Add Kubernetes or Slurm, or set layers.repair to off."
        )


RULES = (needs,)
