"""Fetches kubeadm, the kubelet and kubectl of a release that the site pins by checksum, from the Kubernetes project."""

from pathlib import Path

from rackwright.base import offline_bundle
from rackwright.base.cache import cached, say
from rackwright.site.kubernetes import RELEASES, release_path
from rackwright.toolchain.downloads import save_verified

FOLDER = "kubernetes"
"""That of a bundle. Like a mirror, it is laid out as the project's own server."""


def fetch(version: str, name: str, sha256: str, mirror: str | None = None) -> Path:
    """Return the verified program from the cache, downloading it first if it is not there."""
    path = release_path(version, name)

    def build(folder: Path) -> None:
        if bundle := offline_bundle.root():
            offline_bundle.file(bundle, f"{FOLDER}/{path}")
            server = (bundle / FOLDER).as_uri()
        else:
            server = mirror or RELEASES
            say(f"  downloading {name} {version}")
        save_verified(server, path, sha256, folder / name)

    # With the path, a checksum that was left over from another release fails, and finds nothing in the cache.
    return cached("downloads", f"{path} {sha256}", build) / name
