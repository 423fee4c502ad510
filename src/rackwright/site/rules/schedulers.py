"""Rules about which scheduler a node runs, and about Slurm."""

from collections.abc import Iterator

from rackwright.site.problems import Place, Problem, suggest
from rackwright.site.ranges import expand
from rackwright.site.roster import WORKERS
from rackwright.site.rules.subject import Subject
from rackwright.site.slurm import SYSTEMS, job_memory_mib

_LEAST_MEMORY_MIB = 512


def choices(subject: Subject) -> Iterator[Problem]:
    cluster, roles = subject.cluster, {node.name: node.role for node in subject.nodes}
    layers = cluster.layers
    chosen: dict[Place, tuple[str | None, set[str]]] = {
        ("groups", name): (group.scheduler, {group.role}) for name, group in cluster.groups.items()
    }
    for entry, settings in cluster.nodes.items():
        chosen["nodes", entry] = settings.scheduler, {roles[name] for name in expand(entry) if name in roles}
    for place, (scheduler, kinds) in chosen.items():
        if scheduler and (others := sorted(kinds.difference(WORKERS))):
            message = f"a node with the role {others[0]} runs no jobs"
            yield subject.problem((*place, "scheduler"), message, "Only gpu and cpu nodes have a scheduler.")
        elif scheduler == "none":
            if own := [n for n in ("kubernetes", "slurm") if subject.written(n) and getattr(layers, n) == "managed"]:
                message = f"the {own[0]} layer is managed, so every gpu and cpu node runs a scheduler"
                yield subject.problem((*place, "scheduler"), message, "Choose one, or put the nodes in maintenance.")
        elif scheduler and not subject.written(scheduler):
            message = f"the site has no '{scheduler}' section"
            yield subject.problem((*place, "scheduler"), message, "Add it, or choose the other scheduler.")
    for name, group in cluster.groups.items():
        if group.role in ("cpu", "login") and cluster.hardware(group).gpus:
            message = f"profile {group.profile} has GPUs, which no scheduler would ration on a {group.role} node"
            yield subject.problem(("groups", name, "role"), message, "Use the role gpu, or another profile.")
        if group.role == "login" and not (subject.written("kubernetes") or subject.written("slurm")):
            message = "a login node has no scheduler to submit to"
            yield subject.problem(("groups", name, "role"), message, "Add a 'slurm' or a 'kubernetes' section.")


def servers(subject: Subject) -> Iterator[Problem]:
    cluster, slurm = subject.cluster, subject.cluster.slurm
    if not (slurm and cluster.layers.slurm != "off" and subject.all_groups_valid()):
        return
    roles = {node.name: node.role for node in subject.nodes if node.state in ("active", "maintenance")}
    managers = [name for name, role in roles.items() if role == "management"]
    is_ours, place = cluster.layers.slurm == "managed", ("slurm", "controllers")
    able = [
        name for name, role in roles.items() if role in ("management", "login") or not (is_ours or role == "storage")
    ]
    if wrong := [name for name in slurm.controllers if name not in able]:
        message = f"{wrong[0]} is no {'management or login ' * is_ours}node in service"
        yield subject.problem(place, message, suggest(wrong[0], able, "Name another."))
    elif len(set(slurm.controllers)) < len(slurm.controllers):
        yield subject.problem(place, "a controller is named twice", "Name each once.")
    elif not (slurm.controllers or managers):
        yield subject.problem(("slurm",), "Slurm has no controller", "Name its nodes in 'controllers'.")
    elif cluster.layers.monitoring == "managed" and slurm.controllers and not set(slurm.controllers) & set(managers):
        message = "monitoring reaches Slurm only on a management node"
        yield subject.problem(place, message, "Name one among the controllers.")
    if slurm.database_node and slurm.database_node not in managers:
        remedy = suggest(slurm.database_node, managers, "Name another, or remove database_node.")
        message = f"{slurm.database_node} is no management node in service"
        yield subject.problem(("slurm", "database_node"), message, remedy)


def needs(subject: Subject) -> Iterator[Problem]:
    cluster = subject.cluster
    if not (cluster.slurm and cluster.layers.slurm == "managed"):
        return
    if not (cluster.storage.shared or subject.written("storage", "shared")):
        yield subject.problem(("slurm",), "Slurm needs storage.shared, for its state and the homes", "Add it.")
    if cluster.layers.storage == "off":
        yield subject.problem(("layers", "storage"), "Slurm needs the storage layer", "Set it to managed or external.")
    if cluster.versions.os and cluster.versions.os not in SYSTEMS:
        message = f"the Slurm of {cluster.versions.os} is older than 23.11"
        yield subject.problem(("versions", "os"), message, f"Use {' or '.join(SYSTEMS)}.")
    if "root" in cluster.teams:
        yield subject.problem(("teams", "root"), "Slurm has an account 'root' already", "Rename the team.")


def hardware(subject: Subject) -> Iterator[Problem]:
    cluster = subject.cluster
    if not (cluster.slurm and cluster.layers.slurm == "managed"):
        return
    nodes = [node for node in subject.nodes if node.scheduler == "slurm" and node.profile in cluster.profile_names()]
    for node in {node.profile: node for node in nodes}.values():
        place, profile = ("groups", node.group, "profile"), node.hardware
        if not (profile.cpu_cores and profile.memory_gib):
            message = f"Slurm must know the cores and the memory of profile {node.profile}"
            remedy = "Give it cpu_cores and memory_gib. To add them to a shipped profile, extend it."
            yield subject.problem(place, message, remedy)
        elif profile.cpu_cores % profile.cpu_sockets:
            message = f"profile {node.profile} has {profile.cpu_cores} cores in {profile.cpu_sockets} sockets"
            yield subject.problem(place, message, "Correct its cpu_cores or cpu_sockets.")
        elif job_memory_mib(profile, cluster.slurm.reserved_gib + cluster.pagepool_gib()) < _LEAST_MEMORY_MIB:
            message = f"profile {node.profile} has no memory left for jobs"
            yield subject.problem(place, message, "Lower slurm.reserved_gib, or the pagepool.")
    names = {node.name for node in nodes}
    for index, layout in enumerate(cluster.gpu.mig):
        if split := [name for name in expand(layout.nodes) if name in names]:
            message = f"{split[0]} runs Slurm, which is given only whole GPUs"
            yield subject.problem(("gpu", "mig", index, "nodes"), message, "Use MIG on Kubernetes nodes.")


RULES = (choices, servers, needs, hardware)
