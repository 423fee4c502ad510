"""What a management node gets for the service: a pinned Python with this package, and the site without its secrets."""

import shutil
import sys
from pathlib import Path

from rackwright.adapters.bmc.access import record_key
from rackwright.adapters.images import conda, metadata
from rackwright.adapters.images.oci import Layer
from rackwright.base.manifest import entry_of
from rackwright.base.paths import COLLECTION, PACKAGE
from rackwright.plan import Plan, repair
from rackwright.site.load import DESCRIPTION, shareable_tables
from rackwright.site.text import read_text
from rackwright.state import hostkeys
from rackwright.state.store import open_store
from rackwright.toolchain.install import REPAIR_REQUIREMENTS

_NOT_NEEDED = {"__pycache__", "lab", "cli", "sample.zip"}


def _source() -> Layer:
    files = {
        str(file.relative_to(PACKAGE.parent)): file
        for folder in (PACKAGE, COLLECTION / "plugins/module_utils")
        for file in sorted(folder.rglob("*"))
        if file.is_file() and _NOT_NEEDED.isdisjoint(file.relative_to(folder).parts)
    }

    def fill(root: Path) -> None:
        for name, file in files.items():
            (target := root / conda.PACKAGES / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
        conda.compile_all(Path(sys.executable), root, root / conda.PACKAGES)

    return Layer(repr({name: entry_of(file).sha256 for name, file in files.items()}), fill)


def archives() -> list[dict[str, str]]:
    """Python comes first. Each is unpacked in a folder of its own name, so that a change sends only its own archive."""
    built = (layer.build() for layer in (conda.environment("python"), metadata.wheels(REPAIR_REQUIREMENTS), _source()))
    return [{"name": folder.name, "file": str(folder / "blob")} for folder in built]


def site_files(plan: Plan) -> dict[str, str]:
    """Return texts by their paths. An empty one is not to be there."""
    site, store = plan.site, open_store(plan.cluster.state_url)
    files = {DESCRIPTION: read_text(site.folder / DESCRIPTION), "nodes.csv": "", "cables.csv": ""}
    keys = [hostkeys.KEY, *(record_key(host.name) for host in repair.members(plan) if plan.covers("bmc", host))]
    state = {f"state/{key}": (store.read(key) or b"").decode() for key in keys}
    own = {f"site/{name}": text for name, text in (files | shareable_tables(site)).items()}
    return {f"{repair.FOLDER}/{name}": text for name, text in (own | state).items()}


if __name__ == "__main__":
    print(*(archive["file"] for archive in archives()), sep="\n")
