"""The programs of the Go module in go/: what real sites download from the vendors, and the lab cannot."""

import os
import shutil
from pathlib import Path

from rackwright.base import offline_bundle
from rackwright.base.cache import cached
from rackwright.lab.home import run
from rackwright.toolchain.downloads import pinned
from rackwright.toolchain.install import install_conda

_MODULE = Path(__file__).with_name("go")
# One module for all, so that Kubernetes' libraries are compiled once. Without optimisation that takes a third less.
_BUILD = ("build", "-trimpath", "-buildvcs=false", "-gcflags=all=-N -l -dwarf=false", "-ldflags=-s -w")


def inputs() -> str:
    sources = [file.read_text() for file in sorted(_MODULE.rglob("*")) if file.is_file()]
    return repr((pinned()["go"], _BUILD, sources))


def folder() -> Path:
    bundle = offline_bundle.root()
    return cached("lab-go", inputs(), offline_bundle.programs(bundle, "go", inputs()) if bundle else _build) / "bin"


def _build(target: Path) -> None:
    scratch = target / "scratch"
    install_conda(pinned()["go"], scratch)
    settings = {"GOROOT": scratch / "go", "GOPATH": scratch / "path", "GOCACHE": scratch / "cache", "GOGC": 400}
    settings |= {"GOTOOLCHAIN": "local", "CGO_ENABLED": 0, "GOFLAGS": "-mod=readonly -modcacherw"}
    go = ("setpriv", "--pdeathsig=TERM", "env", *(f"{key}={value}" for key, value in settings.items()))
    run(*go, scratch / "go/bin/go", *_BUILD, "-o", f"{target / 'bin'}{os.sep}", "./...", "tool", cwd=_MODULE)
    shutil.rmtree(scratch)


if __name__ == "__main__":
    folder()
