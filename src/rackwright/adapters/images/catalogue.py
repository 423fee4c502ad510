"""Which images a site runs, by name."""

import json
from functools import cache
from pathlib import Path

from rackwright.adapters.images import conda, metadata
from rackwright.adapters.images.oci import Image, Layer, texts
from rackwright.plan import Plan, kubernetes, slurm
from rackwright.site.roster import Node
from rackwright.toolchain.downloads import PINS


@cache
def upstream() -> dict[str, str]:
    """The vendors' references. A site can replace each."""
    return dict(json.loads(PINS.with_name("images.json").read_text()))


def _mlflow_gate() -> Layer:
    """`mlflow server --app-name` takes only what a package has as an entry point."""
    files = {
        "mlflow_gate.py": Path(__file__).with_name("mlflow_gate.py").read_text(),
        "mlflow_gate-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: mlflow-gate\nVersion: 1\n",
        "mlflow_gate-1.dist-info/entry_points.txt": "[mlflow.app]\nrackwright = mlflow_gate:create\n",
    }
    return texts({f"{conda.PACKAGES}/{name}": text for name, text in files.items()})


@cache
def own() -> dict[str, Image]:
    """Those that the registry role builds and pushes."""
    return {
        "probe": conda.python_image(conda.environment("python")),
        "mlflow": conda.python_image(conda.environment("image-mlflow"), _mlflow_gate()),
        "metadata": metadata.service(),
        "workflows": metadata.workflows(),
    }


def references(plan: Plan) -> dict[str, str]:
    """All that the site pulls from elsewhere."""
    parts = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy")
    home = upstream()["pause"].rpartition("/")[0]
    kubeadm = {name: f"{home}/{name}:v{plan.cluster.versions.kubernetes}" for name in parts}
    found = kubeadm | {name: image for name, image in upstream().items() if not name.endswith("-blackwell")}
    own = {str(name): image for name, image in kubernetes.settings(plan).images.items()}
    architectures = {host.hardware.gpus.architecture for host in kubernetes.members(plan) if host.hardware.gpus}
    # NVIDIA's images run on Blackwell from 25.01 on, and on Volta only before that.
    for name in ("pytorch", "triton") if "blackwell" in architectures else ():
        if "volta" in architectures:
            found[f"{name}-volta"] = own.get(name, found[name])
        found[name] = upstream()[f"{name}-blackwell"]
    of_groups = {f"group-{name}": group.versions.pytorch_image for name, group in plan.cluster.groups.items()}
    found |= {name: image for name, image in of_groups.items() if image}
    return {name: own.get(name, image) for name, image in found.items()}


def pytorch_by_host(plan: Plan) -> dict[str, str]:
    """The PyTorch image that runs on each GPU node."""
    images = references(plan)
    return {
        host.name: images.get(f"group-{host.group}")
        or images.get(f"pytorch-{host.hardware.gpus.architecture}", images["pytorch"])
        for host in kubernetes.members(plan)
        if host.hardware.gpus
    }


def pytorch_outside_pods(plan: Plan, host: Node) -> str:
    """Return the PyTorch image in which validation runs its benchmarks under Slurm or over SSH."""
    own = plan.cluster.groups[host.group].versions.pytorch_image
    is_blackwell = host.hardware.gpus and host.hardware.gpus.architecture == "blackwell"
    return own or upstream()["pytorch-blackwell" if is_blackwell else "pytorch"]


def pulled(plan: Plan) -> dict[str, str]:
    """Return all that the site's nodes pull from elsewhere, under either scheduler."""
    found = references(plan) if plan.deploys else {}
    for host in slurm.members(plan) if plan.has_own_slurm else ():
        if host.hardware.gpus and (image := pytorch_outside_pods(plan, host)) not in found.values():
            found[f"group-{host.group}"] = image
    return found


def own_path(name: str) -> str:
    """Where one of ours is in the site's registry."""
    return f"rackwright/{name}:{own()[name].tag}"


def own_references(plan: Plan) -> dict[str, str]:
    return {name: f"{kubernetes.registry(plan)}/{own_path(name)}" for name in own()}
