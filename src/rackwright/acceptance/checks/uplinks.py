"""Words the finding for a slow set of uplinks or spines, of which adaptive routing lets no flow single one out."""

from rackwright.fabric.adaptive.tree import Tree
from rackwright.fabric.audit import Audit, Finding, listing
from rackwright.fabric.culprits import Culprit
from rackwright.fabric.routes import Part


def set_name(tree: Tree, part: Part) -> str:
    return f"{'the uplinks of' if part.kind == 'uplinks' else 'the switches'} {listing(tree.switches[part])}"


def _holds(tree: Tree, part: Part, finding: Finding) -> bool:
    if part.kind == "uplinks":
        return any(end in tree.ports[part] for end in finding.ends)
    return any(end.device in tree.switches[part] for end in finding.ends)


def set_finding(audit: Audit, tree: Tree, fabric: str, culprit: Culprit, message: str) -> Finding:
    """Name the set. If the audit found a cable of it narrow or slow, this is that same finding."""
    name = set_name(tree, culprit.part)
    for known in audit.rates:
        if any(_holds(tree, part, known) for part in (culprit.part, *culprit.other_causes)):
            return known._replace(message=f"{known.message}. As for {name}, {message}")
    return Finding(fabric, name, "fabric.slow_uplinks", message)
