"""The lab's bundle. The lab builds its images and its stand-ins itself, so it carries what they are made of."""

from pathlib import Path

from rackwright.base.paths import content_root
from rackwright.lab import cluster_images, go_programs, home, host_packages, ibsim, image, mirror, workload_images
from rackwright.operations.bundle import apt, contents
from rackwright.operations.bundle.gather import Part, link_tree
from rackwright.plan import Plan
from rackwright.site import load_site
from rackwright.toolchain.downloads import pinned


def is_lab(plan: Plan) -> bool:
    """That of any clone."""
    ours = load_site(content_root() / "inventory" / home.CONTAINERS).cluster
    return (plan.cluster.name, plan.cluster.domain) == (ours.name, ours.domain)


def _debian() -> Part:
    """Each root is solved by itself, as when it is built."""
    node = ("?essential", "apt", *image.PACKAGES)
    tools = (ibsim.PACKAGES, cluster_images.PROXY, cluster_images.ETCD, workload_images.OPENSSL)
    roots = (node, (*node, *mirror.packages()), *tools)

    def fill(folder: Path) -> None:
        with apt.private({"debian.list": image.debian_source()}, {"Dir::Etc::Trusted": image.keyring()}) as private:
            for packages in roots:
                private.gather(folder, packages)
        apt.index(folder)
        # mmdebstrap takes the essential packages only from a repository of the suite's name.
        listing = home.run("apt-ftparchive", f"-oAPT::FTPArchive::Release::Codename={image.SUITE}", "release", folder)
        (folder / "Release").write_text(listing)

    return Part("apt", repr((image.SUITE, roots)), fill)


def _host() -> Part:
    """For a machine of this one's release."""

    def fill(folder: Path) -> None:
        with apt.private(None) as private:
            private.gather(folder, apt.BASE)
            private.gather(folder, host_packages.PACKAGES)
        apt.index(folder)

    return Part("host", host_packages.inputs(), fill)


def parts() -> list[Part]:
    return [
        _debian(),
        _host(),
        contents.conda(pinned().keys() - {"go"}),
        contents.wheels([workload_images.TRITON_WHEEL]),
        contents.charts(),
        Part("go", go_programs.inputs(), lambda folder: link_tree(folder, go_programs.folder())),
    ]
