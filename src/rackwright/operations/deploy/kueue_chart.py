"""Kueue's Helm chart. It is taken from Kueue's Go module, because that has a checksum that never changes."""

import json
import os
import shutil
from pathlib import Path

from rackwright.base import offline_bundle
from rackwright.base.cache import cached
from rackwright.toolchain.downloads import PINS, unpacked
from rackwright.toolchain.install import run


def pinned() -> dict[str, str]:
    return dict(json.loads(PINS.with_name("modules.json").read_text())["kueue"])


def folder() -> Path:
    pin = pinned()

    def fetch(target: Path) -> None:
        if bundle := offline_bundle.root():
            shutil.copytree(offline_bundle.part(bundle, "charts", repr(pin)) / "kueue", target / "kueue")
            return
        scratch, root = target / "scratch", unpacked("go") / "go"
        scratch.mkdir()
        (scratch / "go.mod").write_text("module chart\n")
        (scratch / "go.sum").write_text(f"{pin['module']} {pin['version']} {pin['sum']}\n")
        env = {**os.environ, "GOROOT": str(root), "GOPATH": str(scratch / "path"), "GOCACHE": str(scratch / "cache")}
        env |= {"GOTOOLCHAIN": "local", "GOFLAGS": "-modcacherw", "GONOSUMDB": pin["module"], "GOMODCACHE": ""}
        run([root / "bin/go", "mod", "download", f"{pin['module']}@{pin['version']}"], cwd=scratch, env=env)
        shutil.copytree(scratch / f"path/pkg/mod/{pin['module']}@{pin['version']}/charts/kueue", target / "kueue")
        shutil.rmtree(scratch)

    return cached("charts", repr(pin), fetch) / "kueue"
