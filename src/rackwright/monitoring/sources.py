"""The part of this package that nodes get, for the two services. It needs only the standard library."""

from collections.abc import Sequence
from pathlib import Path, PurePath

MODULES = (
    *(f"monitoring/{name}.py" for name in ("cordon", "ports", "textfile", "watch")),
    *(f"collect/probes/{name}.py" for name in ("gpus", "kubernetes", "scale")),
    *(f"readers/{name}.py" for name in ("gpfs", "gpfs_text", "gpu_fields", "nvidia_smi", "nvlink", "reading", "topo")),
    *("readers/xid.py", "readers/xid_catalogue.py", "readers/xid_catalogue.json"),
)


def sources(modules: Sequence[str] = MODULES) -> dict[str, str]:
    """Each file's text, by its path. The packages' own first files would import all the rest, so they stay behind."""
    package = Path(__file__).parents[1]
    found = {f"rackwright/{module}": (package / module).read_text(encoding="utf-8") for module in modules}
    folders = {folder for path in found for folder in PurePath(path).parents if folder.name}
    return dict(
        sorted((found | {f"{folder}/__init__.py": '"""Written by Rackwright."""\n' for folder in folders}).items())
    )
