"""A real site's bundle, gathered by the real apt, crane and Pulumi from sources of the test's own, and then served."""

import io
import json
import platform
import re
import subprocess
import sys
import tarfile
import threading
import urllib.error
import urllib.request
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from lab_tools import run
from sites import ROOT, lab_copy, write_site

from rackwright.adapters.images.oci import Image, texts
from rackwright.base import offline_bundle
from rackwright.base.errors import RackwrightError
from rackwright.lab import host_packages
from rackwright.lab.stand_ins.gpu import packages as gpu_packages
from rackwright.lab.stand_ins.package import Package
from rackwright.lab.stand_ins.scale import packages as scale_packages
from rackwright.node import bundle_server
from rackwright.operations.bundle import apt, contents, gather, images, packages
from rackwright.operations.deploy import provider
from rackwright.plan import make_plan
from rackwright.site import load_site

KERNEL = "6.12.0-1-amd64"


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv(offline_bundle.VARIABLE, raising=False)


@contextmanager
def running(http):
    with http:
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        try:
            yield f"127.0.0.1:{http.server_port}"
        finally:
            http.shutdown()


def serving(bundle):
    return running(bundle_server.Server(bundle, ("127.0.0.1", 0)))


def web(folder):
    return running(HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)))


def repository(folder, built):
    folder.mkdir()
    for package in built:
        package.build(folder)
    apt.index(folder)
    return folder


@pytest.fixture(scope="module")
def upstream(tmp_path_factory):
    """The distribution's, NVIDIA's and IBM's repositories."""
    host_packages.install()
    root = tmp_path_factory.mktemp("upstream")
    plain = {*packages.role_packages(), "apt", "python3", "unused", "make", "g++", "numactl"}
    plain |= {f"linux-{part}-{KERNEL}" for part in ("image", "headers")}
    distribution = [*map(Package, plain - {"chrony"}), Package("chrony", depends=("tzdata",)), Package("tzdata", "1:2")]
    repository(root / "debian", distribution)
    repository(root / "nvidia", (p for p in gpu_packages.packages() if platform.release().lower() not in p.name))
    repository(root / "ibm", (p for p in scale_packages.packages() if p.name.startswith("gpfs")))
    return root


def plan_with(tmp_path, more=""):
    """The lab's description is that of a site with GPUs and Storage Scale."""
    text = (ROOT / "inventory/lab/cluster.yml").read_text().replace("versions: {", f"versions: {{kernel: {KERNEL}, ")
    return make_plan(
        load_site(write_site(tmp_path / "site", text + more, (ROOT / "inventory/lab/nodes.csv").read_text()))
    )


def gather_packages(tmp_path, plan, *urls, also=()):
    (tmp_path / "own.list").write_text("".join(f"deb [trusted=yes] {url} ./\n" for url in urls))
    return gather.gather(tmp_path / "bundle", "site", [packages.part(plan, [tmp_path / "own.list"], also)], {})


def test_a_node_gets_the_sites_versions_and_their_dependencies_from_the_served_bundle(tmp_path, upstream):
    with web(upstream) as address:
        urls = (f"http://me:secret@{address}/debian", f"http://{address}/nvidia", f"file:{upstream}/ibm")
        listed = gather_packages(tmp_path, plan_with(tmp_path), *urls)
    names = " ".join(listed.files)
    assert listed.not_gathered == {}
    assert not re.search(r"unused|580\.105\.08|6\.0\.0", names)
    assert all(address not in (tmp_path / "bundle" / name).read_text() for name in ("manifest.json", "apt/Packages"))

    wanted = ["chrony", "nvidia-driver-cuda=580.95.05-*", "nvidia-container-toolkit", "gpfs.base=5.2.3-*", "g++"]
    (node := tmp_path / "node").mkdir()
    with (
        serving(tmp_path / "bundle") as address,
        apt.private({"a.list": f"deb [trusted=yes] http://{address}/apt ./"}) as own,
    ):
        own.download(node, [*wanted, f"linux-headers-{KERNEL}", f"linux-image-{KERNEL}"])
    assert {"tzdata", "nvidia-persistenced", "gpfs.base"} <= {file.name.split("_")[0] for file in node.glob("*.deb")}


def test_a_groups_own_driver_is_gathered_beside_the_sites(tmp_path, upstream):
    site = lab_copy(
        tmp_path / "own", lambda site: site["groups"]["spare"].update(versions={"nvidia_driver": "580.105.08"})
    )
    listed = gather_packages(tmp_path, make_plan(load_site(site)), f"copy:{upstream}/debian", f"copy:{upstream}/nvidia")
    assert [what for what in listed.not_gathered if "NVIDIA" in what] == []
    assert set(re.findall(r"nvidia-persistenced_([\d.]+)", " ".join(listed.files))) == {"580.95.05", "580.105.08"}


def test_a_makers_packages_are_named_if_no_source_has_them_and_any_other_is_an_error(tmp_path, upstream):
    plan, debian = plan_with(tmp_path), f"copy:{upstream}/debian"
    listed = gather_packages(tmp_path, plan, debian, also=["unused"])
    assert "entitled" in listed.not_gathered["Storage Scale 5.2.3"]
    assert "nvidia-kernel-open-dkms" in listed.not_gathered["NVIDIA's driver 580.95.05 for the group gpu"]
    assert "apt/unused_1.0-1_all.deb" in listed.files
    with pytest.raises(RackwrightError, match="cannot supply --package absent"):
        gather_packages(tmp_path, plan, debian, also=["absent"])
    with pytest.raises(RackwrightError, match=r"(?s)apt-get update.* failed.*nowhere"):
        gather_packages(tmp_path, plan, f"copy:{upstream}/nowhere")


def test_a_package_that_was_damaged_in_the_cache_is_fetched_again(tmp_path, upstream):
    plan, debian = plan_with(tmp_path), f"copy:{upstream}/debian"
    first = gather_packages(tmp_path, plan, debian)
    (file,) = tmp_path.glob("cache/**/chrony_*.deb")
    file.write_bytes(bytes(file.stat().st_size))
    assert gather_packages(tmp_path, plan, debian) == first


def test_nvidias_repository_is_verified_with_the_sites_key(tmp_path, upstream):
    (home := tmp_path / "gpg").mkdir(mode=0o700)
    gpg = ("gpg", "--batch", "--quiet", "--armor", f"--homedir={home}")
    signed = repository(tmp_path / "nvidia", gpu_packages.packages())
    (signed / "Release").write_text(run("apt-ftparchive", "release", signed).stdout)
    try:
        for name in ("maker", "stranger"):
            run(*gpg, "--passphrase=", "--quick-generate-key", name, "ed25519")
        run(*gpg, "--local-user=maker", "--clearsign", f"--output={signed}/InRelease", signed / "Release")
    finally:
        run("gpgconf", f"--homedir={home}", "--kill", "gpg-agent")

    def with_key(name):
        with web(signed) as address:
            settings = {"repository": {"url": f"http://{address}/", "key": run(*gpg, "--export", name).stdout}}
            plan = plan_with(tmp_path, f"gpu: {json.dumps(settings)}\n")
            return gather_packages(tmp_path, plan, f"copy:{upstream}/debian")

    assert "apt/nvidia-driver-cuda_580.95.05-1_all.deb" in with_key("maker").files
    with pytest.raises(RackwrightError, match="not signed"):
        with_key("stranger")


@pytest.fixture
def registry():
    """crane's own, with an image for two platforms and another for one."""
    command = [f"{sys.prefix}/bin/crane", "registry", "serve", "--address=127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = f"127.0.0.1:{process.stderr.readline().split()[-1]}"
            threading.Thread(target=process.stderr.read, daemon=True).start()
            for arch in ("amd64", "arm64"):
                run("crane", "push", Image([texts({"arch": arch})]).layout(), f"{address}/maker/one:{arch}")
                run("crane", "mutate", f"--set-platform=linux/{arch}", f"{address}/maker/one:{arch}")
            both = (f"--manifest={address}/maker/one:{arch}" for arch in ("amd64", "arm64"))
            run("crane", "index", "append", *both, f"--tag={address}/maker/both:v1")
            yield address
        finally:
            process.kill()


def test_images_are_served_under_their_makers_names_and_digests(tmp_path, registry):
    digest = run("crane", "digest", f"{registry}/maker/both:v1").stdout.strip()
    references = {"one": f"{registry}/maker/one:amd64", "both": f"{registry}/maker/both:v1"}
    references |= {"pinned": f"{registry}/maker/both:v1@{digest}", "absent": f"{registry}/maker/absent:v1"}
    with pytest.raises(RackwrightError, match=r"cannot pull .*absent:v1"):
        gather.gather(tmp_path / "bundle", "site", [images.part(references)], {})
    listed = gather.gather(tmp_path / "bundle", "site", [images.part(references, ["absent"])], {})
    assert list(listed.not_gathered) == [f"the image {references['absent']}"]

    with serving(tmp_path / "bundle") as address:

        def get(path, method="GET"):
            return urllib.request.urlopen(urllib.request.Request(f"http://{address}/{path}", method=method))

        with get(f"v2/{registry}/maker/both/manifests/v1?ns={registry}", "HEAD") as reply:
            assert reply.headers["Docker-Content-Digest"] == digest
            assert reply.headers["Content-Type"] == "application/vnd.oci.image.index.v1+json"
        # crane takes no port in a repository's name, and by its digest an image is found under any.
        run("crane", "export", "--platform=linux/amd64", f"{address}/any/name@{digest}", tmp_path / "root.tar")
        with tarfile.open(tmp_path / "root.tar") as root:
            assert root.extractfile("arch").read() == b"amd64"
        arm = run("crane", "digest", f"{registry}/maker/one:arm64").stdout.strip()
        layer = json.loads(run("crane", "manifest", references["one"]).stdout)["layers"][0]["digest"]
        (tmp_path / "bundle/unlisted").touch()
        for path in (*(f"v2/x/manifests/{name}" for name in ("v2", arm, layer)), "unlisted", "images/../unlisted", ""):
            with pytest.raises(urllib.error.HTTPError, match="404"):
                get(path)


def test_pulumi_fetches_its_provider_for_the_bundle(tmp_path, monkeypatch):
    (tmp_path / "web").mkdir()
    with tarfile.open(tmp_path / f"web/{provider.PROGRAM}-v{provider.version()}-linux-amd64.tar.gz", "w:gz") as archive:
        member = tarfile.TarInfo(provider.PROGRAM)
        member.size, member.mode = 8, 0o755
        archive.addfile(member, io.BytesIO(b"provider"))
    parts = [part for part in contents.parts(plan_with(tmp_path)) if part.name == "bin"]
    with web(tmp_path / "web") as address:
        monkeypatch.setenv("RACKWRIGHT_PULUMI_MIRROR", f"http://{address}")
        gather.gather(tmp_path / "bundle", "site", parts, {})
    assert (tmp_path / "bundle/bin" / provider.PROGRAM).read_text() == "provider"
