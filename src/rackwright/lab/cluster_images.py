"""The lab's builds of the images that Kubernetes itself runs."""

import shutil
from collections.abc import Callable
from pathlib import Path

from rackwright.adapters.images import conda
from rackwright.adapters.images.oci import Image, Layer
from rackwright.lab import go_programs, home, image
from rackwright.toolchain.downloads import program

_ENV = {"PATH": conda.PATH}
# Without netbase's /etc/protocols, a kube-proxy that restarts deletes the rules that it finds.
PROXY = ("nftables", "netbase")
ETCD = ("etcd-server",)


def holding(source: Path, target: str) -> Layer:
    """A file of the cache has the digest of its inputs in its path."""

    def fill(root: Path) -> None:
        (root / target).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, root / target)

    return Layer(repr((source, target)), fill)


def _debian(*packages: str) -> Layer:
    source = image.extracted(packages)
    unused: Callable[[str, list[str]], set[str]] = shutil.ignore_patterns("dev", "share", "gconv", "var")
    return Layer(repr(source), lambda root: shutil.copytree(source, root, True, unused, dirs_exist_ok=True))


def _with_loader() -> Layer:
    """Debian's packages rely on this link, and none of those that are unpacked holds it."""
    return Layer("lib64", lambda root: (root / "lib64").symlink_to("usr/lib64"))


def images(version: str | None = None) -> dict[str, Image]:
    version, go = version or home.plan().cluster.versions.kubernetes, go_programs.folder()

    def kubernetes(part: str, name: str) -> Layer:
        return holding(program(f"kubernetes-{part}-{version}/{name}"), f"usr/local/bin/{name}")

    def of_go(name: str, target: str) -> Image:
        return Image([holding(go / name, target)], [f"/{target}"], _ENV)

    servers = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
    proxy = [_debian(*PROXY), _with_loader(), kubernetes("node", "kube-proxy")]
    return {
        **{name: Image([conda.glibc(), kubernetes("server", name)], env=_ENV) for name in servers},
        "kube-proxy": Image(proxy, env=_ENV),
        "etcd": Image([conda.glibc(), holding(image.extracted(ETCD) / "usr/bin/etcd", "bin/etcd")], env=_ENV),
        "coredns": Image([conda.glibc(), holding(program("coredns"), "coredns")], ["/coredns"]),
        "pause": of_go("pause", "pause"),
        "kueue": of_go("kueue", "manager"),
        "nvidia-device-plugin": of_go("device-plugin", "usr/bin/nvidia-device-plugin"),
        "rdma-device-plugin": of_go("device-plugin", "usr/bin/k8s-rdma-shared-dp"),
    }
