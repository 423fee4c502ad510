"""The mirror's images: a registry that is only files, with the lab's builds under their vendors' names.

As a program it builds all that Kubernetes needs, which `lab up` lets it do beside the converge of the layers below.
"""

from pathlib import Path

from rackwright.adapters.images import catalogue
from rackwright.adapters.images.oci import manifest_digest
from rackwright.lab import cluster_images, go_programs, home, workload_images
from rackwright.operations.deploy import kueue_chart


def _serve(reference: str, layout: Path) -> None:
    repository, _, tag = reference.rpartition(":")
    folder, digest = home.IMAGES / repository, manifest_digest(layout)
    links = {f"blobs/sha256:{blob.name}": blob for blob in (layout / "blobs/sha256").iterdir()}
    links |= {f"manifests/{name}": links[f"blobs/{digest}"] for name in (tag, digest)}
    for link, target in links.items():
        (folder / link).parent.mkdir(parents=True, exist_ok=True)
        (folder / link).unlink(missing_ok=True)
        (folder / link).symlink_to(target)


def serve_kubernetes(version: str, pause_tag: str) -> None:
    """Another release than the lab's, to upgrade from. Its kubeadm pulls the pause image by a tag of its own."""
    references = catalogue.references(home.plan())
    for name, image in cluster_images.images(version).items():
        if name == "pause" or name.startswith("kube-"):
            tag = pause_tag if name == "pause" else f"v{version}"
            _serve(f"{references[name].rpartition(':')[0]}:{tag}", image.layout())


def build() -> None:
    references = catalogue.references(home.plan())
    for name, image in (cluster_images.images() | workload_images.images()).items():
        _serve(references[name], image.layout())
    home.PROVIDER.parent.mkdir(exist_ok=True)
    home.PROVIDER.unlink(missing_ok=True)
    home.PROVIDER.symlink_to(go_programs.folder() / home.PROVIDER.name)
    # The converge and Pulumi will have no way out.
    kueue_chart.folder()
    for image in catalogue.own().values():
        image.layout()


if __name__ == "__main__":
    build()
