"""Pulumi's Kubernetes provider, for a bundle and out of one. Elsewhere Pulumi fetches it itself."""

import importlib.metadata
import os
import shutil
import sys
from pathlib import Path

from rackwright.base import offline_bundle
from rackwright.base.cache import cached
from rackwright.toolchain.install import run

PROGRAM = "pulumi-resource-kubernetes"


def version() -> str:
    return importlib.metadata.version("pulumi-kubernetes")


def download() -> Path:
    """The folder of the vendor's own build."""

    def install(target: Path) -> None:
        server = [f"--server={url}"] if (url := os.environ.get("RACKWRIGHT_PULUMI_MIRROR")) else []
        env = {**os.environ, "PULUMI_HOME": str(target / "home"), "PULUMI_SKIP_UPDATE_CHECK": "true"}
        env["PULUMI_IGNORE_AMBIENT_PLUGINS"] = "true"
        pulumi = Path(sys.prefix, "bin/pulumi")
        run([pulumi, "plugin", "install", "resource", "kubernetes", version(), *server], env=env)
        (target / "bin").mkdir()
        (target / f"home/plugins/resource-kubernetes-v{version()}" / PROGRAM).rename(target / "bin" / PROGRAM)
        shutil.rmtree(target / "home")

    return cached("providers", version(), install) / "bin"


def with_bundled(path: str) -> str:
    """``path``, which is a PATH, with the bundle's provider unless it has one."""
    if not (bundle := offline_bundle.root()) or shutil.which(PROGRAM, path=path):
        return path
    folder = cached("providers", version(), offline_bundle.programs(bundle, "bin", version())) / "bin"
    return f"{folder}{os.pathsep}{path}"
