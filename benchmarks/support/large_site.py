"""A site of any size, as `rackwright init` writes it, with a full delivery sheet."""

from pathlib import Path

from rackwright.site import load_site
from rackwright.site.starter import starter


def make_site(folder: Path, nodes: int) -> Path:
    folder.mkdir()
    (folder / "cluster.yml").write_text(starter("benchmark", "dgx-h100", nodes))
    rows = [
        f"{node.name},{0x020000000000 + index:012X},{node.addresses['bmc']},{node.rack},S{index}"
        for index, node in enumerate(load_site(folder).nodes)
    ]
    (folder / "nodes.csv").write_text("\n".join(["name,mac,bmc_address,rack,serial", *rows]))
    return folder
