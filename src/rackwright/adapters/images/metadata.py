"""The images that hold rwmeta: its service's, the one that runs submitted workflows, and its example's.

As a program it builds the example's, and prints the layout for `crane push`.
"""

import json
import shutil
import sys
from pathlib import Path

from rackwright.adapters.images import conda
from rackwright.adapters.images.oci import Image, Layer, texts
from rackwright.base import offline_bundle
from rackwright.base.paths import cache_root, content_root
from rackwright.toolchain.downloads import Download
from rackwright.toolchain.install import installers, run

_METADATA = content_root() / "metadata"
_PINS = _METADATA / "tooling/pins"


def conda_packages(name: str) -> list[Download]:
    return [Download(**entry) for entry in json.loads((_PINS / "conda.json").read_text())[name]]


def requirements(name: str) -> Path:
    return _PINS / f"{name}.txt"


def _programs(name: str) -> Layer:
    return conda.environment(conda_packages(name))


def wheels(pins: Path) -> Layer:
    def fill(root: Path) -> None:
        uv = (installers() / "bin/uv", "pip", "install", "--quiet", "--system-certs", "--link-mode=copy")
        options = ("--require-hashes", "--python-platform=x86_64-manylinux_2_34", "--cache-dir", cache_root() / "uv")
        run(
            [
                *uv,
                *options,
                *offline_bundle.wheel_options(),
                "--python",
                sys.executable,
                "--target",
                root / conda.PACKAGES,
                "--requirements",
                pins,
            ]
        )
        shutil.rmtree(root / conda.PACKAGES / "bin")  # These name the controller's Python.
        conda.compile_all(Path(sys.executable), root, root / conda.PACKAGES)

    return Layer(repr((pins.read_text(), conda.PACKAGES)), fill)


def _source(folder: Path, target: str, command: str | None = None) -> Layer:
    files = [file for file in sorted(folder.rglob("*")) if file.is_file() and "__pycache__" not in file.parts]
    program = (
        {f"usr/local/bin/{command}": f"#!{conda.PREFIX}/bin/python\nimport {command}.__main__\n"} if command else {}
    )
    plain = texts({f"{target}/{file.relative_to(folder)}": file.read_text() for file in files} | program)

    def fill(root: Path) -> None:
        plain.fill(root)
        if command:
            conda.compile_all(Path(sys.executable), root, root / target)

    return Layer(plain.inputs, fill)


def _rwmeta() -> Layer:
    return _source(_METADATA / "src/rwmeta", f"{conda.PACKAGES}/rwmeta", command="rwmeta")


def service() -> Image:
    return conda.python_image(conda.environment("python"), wheels(requirements("server")), _rwmeta())


def workflows() -> Image:
    return conda.python_image(_programs("workflows"), wheels(requirements("workflows")), _rwmeta())


def example() -> Image:
    return conda.python_image(
        _programs("example"), wheels(requirements("example")), _rwmeta(), _source(_METADATA / "example", "example")
    )


if __name__ == "__main__":
    print(example().layout())
