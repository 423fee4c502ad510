"""Gathering, verifying and using a bundle, on parts that the tests make."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import pytest
from sites import ROOT, cli_json, edited, write_site

from rackwright.base import manifest, offline_bundle
from rackwright.base.errors import RackwrightError, UsageError
from rackwright.lab import bundle as lab_bundle
from rackwright.lab import go_programs, image
from rackwright.node import bundle_server
from rackwright.operations.bundle import contents, gather
from rackwright.operations.bundle.gather import Part
from rackwright.operations.deploy import kueue_chart, provider
from rackwright.toolchain import launch
from rackwright.toolchain.downloads import Download, fetch


def part(name, files, inputs="1", lacking=None):
    def fill(folder):
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
        return lacking

    return Part(name, inputs, fill)


PARTS = [part("conda", {"noarch/a.conda": "aaa", "noarch/b.conda": "bbb"}), part("wheels", {"c.whl": "ccc"})]


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv(offline_bundle.VARIABLE, "")
    monkeypatch.setattr(launch, "require_toolchain", lambda _: None)


@pytest.fixture
def bundle(tmp_path):
    gather.gather(tmp_path / "bundle", "small", PARTS, {})
    return tmp_path / "bundle"


def found(bundle, parts=PARTS):
    return list(map(str, gather.verify(bundle, parts)[1]))


def test_the_manifest_lists_every_file(bundle):
    written = json.loads((bundle / "manifest.json").read_text())
    assert written["format"] == 1
    assert written["files"]["wheels/c.whl"] == {"sha256": hashlib.sha256(b"ccc").hexdigest(), "size_bytes": 3}
    assert manifest.present(bundle) == {*written["files"], "manifest.json"}
    assert found(bundle) == []


def test_the_command_gathers_and_then_names_each_problem(tmp_path, monkeypatch, capsys):
    site, folder = write_site(tmp_path / "site"), tmp_path / "small-bundle"
    parts = [*PARTS, part("apt", {}, lacking={"Storage Scale": "It is entitled."})]
    monkeypatch.setattr(contents, "parts", lambda *_: parts)
    monkeypatch.chdir(tmp_path)
    whole = {"ok": True, "folder": str(folder), "files": 3, "size_bytes": 9, "problems": []}
    whole["not_gathered"] = {"Storage Scale": "It is entitled."}
    assert cli_json(capsys, "bundle", site) == cli_json(capsys, "bundle", site, folder, "--verify") == (0, whole)

    (folder / "conda/noarch/a.conda").unlink()
    (folder / "conda/noarch/b.conda").write_text("bbB")
    (folder / "wheels/d.whl").touch()
    parts[-1] = part("apt", {}, inputs="2")
    status, said = cli_json(capsys, "bundle", site, "--verify")
    assert (status, said["ok"]) == (1, False)
    assert {problem["kind"]: problem["path"] for problem in said["problems"]} == {
        "missing": "conda/noarch/a.conda",
        "damaged": "conda/noarch/b.conda",
        "extra": "wheels/d.whl",
        "outdated": "apt/",
    }
    assert bundle_server.main([str(folder)]) == 1
    assert "damaged: conda/noarch/b.conda" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "status", "says"),
    [
        (["absent", "--verify"], 2, "absent is no folder"),
        (["site", "--verify"], 1, "has no manifest.json"),
        (["site"], 2, "holds what is no part of a bundle: cluster.yml"),
        (["site/cluster.yml"], 2, "is no folder"),
        (["--verify", "--package=vim"], 2, "only for gathering"),
        (["--sources=absent.list"], 2, "--sources absent.list: "),
        (["--sources=site/cluster.yml"], 2, "end it in .list or .sources"),
        (["--without-image=torch"], 2, "--without-image torch: the site's images are none"),
    ],
)
def test_bad_usage_is_refused_before_anything_is_fetched(tmp_path, monkeypatch, capsys, options, status, says):
    site = write_site(tmp_path / "site", edited("racks:", "versions: {os: debian-13}\nracks:"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(gather, "say", pytest.fail)  # It announces each part before it fetches it.
    got, said = cli_json(capsys, "bundle", site, *options)
    assert (got, says in said["error"]) == (status, True), said


def test_a_site_must_name_its_system(tmp_path, capsys):
    status, said = cli_json(capsys, "bundle", write_site(tmp_path / "site"), tmp_path / "bundle", "--verify")
    assert (status, "cluster.yml: versions.os" in said["error"]) == (2, True)


@pytest.mark.parametrize("linked", ["wheels", "wheels/c.whl"])
def test_a_link_is_never_followed_out_of_the_bundle(tmp_path, bundle, linked):
    (bundle / linked).rename(tmp_path / "outside")
    (bundle / linked).symlink_to(tmp_path / "outside")
    assert "damaged: wheels/c.whl" in found(bundle)
    with pytest.raises(UsageError, match=f"no part of a bundle: {linked}"):
        gather.gather(bundle, "small", PARTS, {})


@pytest.mark.parametrize(
    ("change", "says"),
    [
        *(({"files": {path: {}}}, "no plain path inside") for path in ("../x", "/etc/passwd", "a/../../x", "", "a\0")),
        ({"files": {"a": {"sha256": "short", "size_bytes": 1}}}, "'a' needs a sha256"),
        ({"files": {"a": 1}}, "'a' needs a sha256"),
        ({"files": []}, "files: it must be a map"),
        ({"format": 2}, "format: this release reads only 1"),
        (None, "cannot read .* line 1"),
    ],
)
def test_a_bad_manifest_is_refused(bundle, change, says):
    file = bundle / "manifest.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change) if change else "{")
    with pytest.raises(UsageError, match=says) as caught:
        manifest.read(bundle)
    assert str(file) in str(caught.value)


def test_an_update_that_is_cut_off_is_no_bundle_until_another_run_finishes_it(bundle, monkeypatch):
    def cut_off(_, target):
        target.write_text("half")
        raise KeyboardInterrupt

    newer = [PARTS[0], part("wheels", {"d.whl": "ddd"})]
    kept = (bundle / "conda/noarch/a.conda").stat()
    with monkeypatch.context() as patch:
        patch.setattr(gather, "_copy", cut_off)
        with pytest.raises(KeyboardInterrupt):
            gather.gather(bundle, "small", newer, {})
    with pytest.raises(RackwrightError, match="half-made"):
        offline_bundle.file(bundle, "conda/noarch/a.conda")
    gather.gather(bundle, "small", newer, {})
    assert found(bundle, newer) == []
    assert [file.read_text() for file in bundle.glob("wheels/*")] == ["ddd"]
    assert (bundle / "conda/noarch/a.conda").stat().st_mtime_ns == kept.st_mtime_ns


@pytest.mark.parametrize(
    ("copy", "says"),
    [(lambda _, to: to.write_text("other"), "does not give back"), (lambda *_: Path("/").read_text(), "cannot write")],
)
def test_a_bad_drive_leaves_no_manifest(bundle, monkeypatch, copy, says):
    monkeypatch.setattr(gather, "_copy", copy)
    with pytest.raises(RackwrightError, match=says):
        gather.gather(bundle, "small", [part("wheels", {"d.whl": "ddd"})], {})
    assert not (bundle / "manifest.json").exists()


def test_a_failed_download_leaves_the_old_bundle_whole(bundle):
    def fail(_):
        raise RackwrightError("no route")

    with pytest.raises(RackwrightError, match="no route"):
        gather.gather(bundle, "small", [part("conda", {}), Part("wheels", "2", fail)], {})
    assert found(bundle) == []


def test_gathering_again_mends_but_replaces_nothing_foreign(bundle):
    (bundle / "wheels/c.whl").write_text("ccC")
    gather.gather(bundle, "small", PARTS, {})
    assert found(bundle) == []
    with pytest.raises(UsageError, match="the bundle of the site small"):
        gather.gather(bundle, "other", PARTS, {})
    (bundle / "wheels/mine").write_text("mine")
    with pytest.raises(UsageError, match="wheels/mine"):
        gather.gather(bundle, "small", PARTS, {})
    (bundle / "unfinished.json").write_text("[")
    with pytest.raises(UsageError, match="no list of paths"):
        gather.gather(bundle, "small", PARTS, {})
    assert (bundle / "wheels/mine").read_text() == "mine"


def test_a_controller_takes_conda_packages_from_the_bundle_and_not_from_a_mirror(bundle, monkeypatch):
    monkeypatch.setenv(offline_bundle.VARIABLE, str(bundle))
    download = Download("noarch", "a.conda", hashlib.sha256(b"aaa").hexdigest())
    assert fetch(download, "file:///nonexistent").read_text() == "aaa"
    for file, says in (("b.conda", "is pinned"), ("x.conda", "gathered without conda/noarch/x.conda")):
        with pytest.raises(RackwrightError, match=says):
            fetch(Download("noarch", file, "0" * 64))
    (bundle / "conda/noarch/b.conda").write_text("bbB")
    with pytest.raises(RackwrightError, match=r"damaged: conda/noarch/b\.conda"):
        fetch(Download("noarch", "b.conda", "0" * 64))


def test_installers_get_only_wheels_that_were_verified(bundle, monkeypatch):
    assert offline_bundle.wheel_options() == []
    monkeypatch.chdir(bundle.parent)
    monkeypatch.setenv(offline_bundle.VARIABLE, "bundle")
    assert offline_bundle.wheel_options() == ["--no-index", "--find-links", bundle / "wheels"]
    (bundle / "wheels/pip-99.whl").touch()
    with pytest.raises(RackwrightError, match="extra: wheels/pip-99"):
        offline_bundle.wheel_options()


@pytest.mark.parametrize(
    ("name", "inputs", "path", "use"),
    [
        ("charts", repr(kueue_chart.pinned()), "kueue/Chart.yaml", lambda: kueue_chart.folder() / "Chart.yaml"),
        ("go", go_programs.inputs(), "pause", lambda: go_programs.folder() / "pause"),
        ("bin", "4.25.0", provider.PROGRAM, lambda: shutil.which(provider.PROGRAM, path=provider.with_bundled("/no"))),
    ],
    ids=["chart", "Go programs", "provider"],
)
def test_what_was_built_is_taken_only_if_it_is_of_these_pins(bundle, monkeypatch, name, inputs, path, use):
    monkeypatch.setenv(offline_bundle.VARIABLE, str(bundle))
    with pytest.raises(RackwrightError, match=f"has no {name}/"):
        use()
    gather.gather(bundle, "small", [part(name, {path: "older"})], {})
    with pytest.raises(RackwrightError, match="outdated"):
        use()
    gather.gather(bundle, "small", [part(name, {path: "right"}, inputs)], {})
    assert Path(use()).read_text() == "right"
    assert os.access(use(), os.X_OK) == (name != "charts")


def test_the_lab_has_a_bundle_of_its_own(bundle, monkeypatch, capsys):
    monkeypatch.setenv(offline_bundle.VARIABLE, str(bundle))
    with pytest.raises(UsageError, match="the lab needs its own"):
        image.bundle_source()
    status, said = cli_json(capsys, "bundle", ROOT / "inventory/lab", "--verify")
    assert (status, [problem["path"] for problem in said["problems"]]) == (
        1,
        [f"{p.name}/" for p in lab_bundle.parts()],
    )
