"""Writes a healthy site of any size, with its evidence: ``python large_evidence.py FOLDER NODES``."""

import json
import sys
from pathlib import Path

from evidence import SITE, healthy
from sites import edited, plan_of


def own(value, name):
    """Real nodes never print the same, so each output of a tool gets its node's name after it."""
    if isinstance(value, dict):
        return {key: own(each, name) for key, each in value.items()}
    if isinstance(value, list):
        return [own(each, f"{name}.{index}") for index, each in enumerate(value)]
    is_output = isinstance(value, str) and len(value) > 400
    return value + "\n" + "".join(" \t"[int(bit)] for bit in f"{hash(name) % 2**24:b}") if is_output else value


def write(folder, nodes):
    text = edited(
        *("gpu[01-04]", f"gpu[01-{nodes}]", "capacity: 8", f"capacity: {nodes}", "per_rack: 4", f"per_rack: {nodes}"),
        *("10.0.0.0/24", "10.0.0.0/20", "10.0.1.0/24", "10.1.0.0/20", "10.0.2.0/24", "10.2.0.0/20"),
        *("10.64.0.0/16", "10.128.0.0/12"),
        text=SITE,
    )
    plan = plan_of(folder / "site", text)
    for key, entry in healthy(plan).items():
        for link in entry.get("links", ()) if key.startswith("facts/") else ():
            link["addr_info"][0]["prefixlen"] = 20
        if key.startswith("nccl/"):
            entry["alone"] = {host: own(tries, host) for host, tries in entry["alone"].items()}
        (file := folder / "evidence" / f"{key}.json").parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(own(entry, key), indent=1))


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]))
