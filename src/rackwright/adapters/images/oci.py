"""Images as values, and their OCI layouts in the cache."""

import hashlib
import json
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rackwright.base.cache import cached
from rackwright.toolchain.install import run

MANIFEST = "application/vnd.oci.image.manifest.v1+json"
_TAR = ("tar", "--create", "--sort=name", "--mtime=@0", "--numeric-owner", "--owner=0", "--group=0", "--mode=a+rX")


@dataclass(frozen=True)
class Layer:
    inputs: str
    """All that decides what ``fill`` writes."""
    fill: Callable[[Path], object]
    """It gets an empty root."""

    def build(self) -> Path:
        """A folder with the compressed `blob`, and `digests` of it before and after compression."""

        def pack(folder: Path) -> None:
            root, tar, blob = folder / "root", folder / "tar", folder / "blob"
            root.mkdir(mode=0o755)
            self.fill(root)
            run([*_TAR, "--file", tar, "--directory", root, "."])
            run([Path(sys.prefix, "bin/zstd"), "--quiet", "-T0", tar, "-o", blob])
            (folder / "digests").write_text(f"{_digest(tar)} {_digest(blob)}")
            tar.unlink()
            shutil.rmtree(root)

        return cached("layers", self.inputs, pack)


@dataclass(frozen=True)
class Image:
    layers: Sequence[Layer]
    entrypoint: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)

    @property
    def tag(self) -> str:
        """It changes with any input, and is known without a build."""
        inputs = repr(([layer.inputs for layer in self.layers], list(self.entrypoint), dict(self.env)))
        return hashlib.sha256(inputs.encode()).hexdigest()[:16]

    def layout(self) -> Path:
        return cached("images", self.tag, self._write)

    def _write(self, folder: Path) -> None:
        blobs = folder / "blobs/sha256"
        blobs.mkdir(parents=True)

        def describe(kind: str, digest: str) -> dict[str, Any]:
            return {"mediaType": kind, "digest": f"sha256:{digest}", "size": (blobs / digest).stat().st_size}

        def store(kind: str, document: object) -> dict[str, Any]:
            content = json.dumps(document).encode()
            digest = hashlib.sha256(content).hexdigest()
            (blobs / digest).write_bytes(content)
            return describe(kind, digest)

        layers, unpacked = [], []
        for built in (layer.build() for layer in self.layers):
            plain, packed = (built / "digests").read_text().split()
            (blobs / packed).hardlink_to(built / "blob")
            layers.append(describe("application/vnd.oci.image.layer.v1.tar+zstd", packed))
            unpacked.append(f"sha256:{plain}")
        settings = {"Entrypoint": list(self.entrypoint), "Env": [f"{key}={value}" for key, value in self.env.items()]}
        config = store(
            "application/vnd.oci.image.config.v1+json",
            {
                "architecture": "amd64",
                "os": "linux",
                "config": settings,
                "rootfs": {"type": "layers", "diff_ids": unpacked},
            },
        )
        manifest = store(MANIFEST, {"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": layers})
        (folder / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [manifest]}))
        (folder / "oci-layout").write_text(json.dumps({"imageLayoutVersion": "1.0.0"}))


def texts(files: Mapping[str, str]) -> Layer:
    """Files by their paths. One that starts with #! is a program."""

    def fill(root: Path) -> None:
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
            (root / name).chmod(0o755 if text.startswith("#!") else 0o644)

    return Layer(repr(files), fill)


def manifest_digest(layout: Path) -> str:
    return str(json.loads((layout / "index.json").read_text())["manifests"][0]["digest"])


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
