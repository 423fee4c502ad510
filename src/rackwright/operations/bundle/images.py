"""The vendors' images, as one OCI layout. Its index names each by its reference."""

import hashlib
import json
import subprocess
import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from rackwright.base.cache import cached, say
from rackwright.base.errors import RackwrightError, UsageError
from rackwright.node.bundle_server import NAME, media_type
from rackwright.operations.bundle.gather import Part, link


def _crane(reference: str, *arguments: str | Path) -> bytes:
    done = subprocess.run([Path(sys.prefix, "bin/crane"), *arguments], capture_output=True, check=False)
    if done.returncode:
        raise RackwrightError(f"cannot pull {reference}: {done.stderr.decode(errors='replace').strip()[-1000:]}")
    return done.stdout


def _pull(reference: str, blobs: Path) -> dict[str, Any]:
    """Only x86-64's layers are taken. The list of all platforms is kept too, since a pinned digest may be its."""
    say(f"  {reference}")
    top = _crane(reference, "manifest", reference)
    digest = hashlib.sha256(top).hexdigest()

    def pull(layout: Path) -> None:
        exact = f"{reference.partition('@')[0]}@sha256:{digest}"
        _crane(reference, "pull", "--format=oci", "--platform=linux/amd64", exact, layout / "oci")
        (layout / "oci/blobs/sha256" / digest).write_bytes(top)

    link(blobs, ((blob.name, blob) for blob in cached("pulled", digest, pull).glob("oci/blobs/sha256/*")))
    found = {"mediaType": media_type(top), "digest": f"sha256:{digest}", "size": len(top)}
    return {**found, "annotations": {NAME: reference}}


def part(references: Mapping[str, str], without: Collection[str] = ()) -> Part:
    if unknown := set(without) - references.keys():
        raise UsageError(f"--without-image {min(unknown)}: the site's images are {', '.join(references) or 'none'}")

    def fill(folder: Path) -> dict[str, str]:
        wanted = sorted({reference for name, reference in references.items() if name not in without})
        manifests = [_pull(reference, folder / "blobs/sha256") for reference in wanted]
        (folder / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": manifests}))
        (folder / "oci-layout").write_text(json.dumps({"imageLayoutVersion": "1.0.0"}))
        return {f"the image {references[name]}": "It was left out with --without-image." for name in without}

    return Part("images", repr(sorted(references.values())), fill)
