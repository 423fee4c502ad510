"""A site of any size, as `rackwright init` writes it, with a full delivery sheet."""

from pathlib import Path

import yaml

from rackwright.site import load_site
from rackwright.site.starter import starter


def _with_sheet(folder: Path) -> Path:
    rows = [
        f"{node.name},{0x020000000000 + index:012X},{node.addresses['bmc']},{node.rack},S{index}"
        for index, node in enumerate(load_site(folder).nodes)
    ]
    (folder / "nodes.csv").write_text("\n".join(["name,mac,bmc_address,rack,serial", *rows]))
    return folder


def make_site(folder: Path, nodes: int) -> Path:
    folder.mkdir()
    (folder / "cluster.yml").write_text(starter("benchmark", "dgx-h100", nodes))
    return _with_sheet(folder)


def make_routed_site(folder: Path, nodes: int, racks: int) -> Path:
    """The same under Slurm, with a management and a BMC subnet for each rack."""
    folder.mkdir()
    site, names = yaml.safe_load(starter("benchmark", "dgx-h100", nodes)), f"r[01-{racks}]"
    site |= {"racks": ["m01", names], "slurm": {}}
    site["groups"]["gpu"] |= {"racks": names, "per_rack": nodes // racks, "scheduler": "slurm"}
    for name, second in (("management", 20), ("bmc", 21)):
        site["networks"][name]["subnets"] = {names: {"cidr": f"10.{second}.0.0/24", "gateway": f"10.{second}.0.1"}}
    (folder / "cluster.yml").write_text(yaml.safe_dump(site, sort_keys=False))
    return _with_sheet(folder)
