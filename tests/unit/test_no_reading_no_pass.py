"""Blanking, cutting or replacing a field that a check relies on never leaves a pass.

The fields are found by watching what each check reads of healthy evidence. One that may be damaged and still leave a
pass has to be listed in UNJUDGED, with the reason.
"""

import json
import random
import re
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import cache_evidence
import evidence as cluster
import fabric_evidence
import gpu_evidence
import pytest
import slurm_evidence
from roce_evidence import Rails
from roce_site import ROCE
from sites import SHEET, plan_of

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Status
from rackwright.node.readers import READERS

GONE = object()
UNJUDGED = {
    r".*:(manifest|resting)\b.*|.*:facts/\w+/failed": "it explains a reading that is absent, and none is",
    r".*:.*\b(gpu0[2-4]|mgmt\d)/(query|alone|0)\b.*|.*:(gpus|shared-read)/(gpu0[2-4]|mgmt\d)": "a peer's",
    r"backups:recovery/mgmt[23].*": "a peer's",
    r".*:gpu-compute/.*/gpu0[2-4]/.*": "a peer's",
    r"gpu-(matmul|memory-bandwidth|host-copies):.*/lspci/text": "it only numbers the GPUs",
    r"scale-quorum:scale/\w+(/mmgetstate/text)?": "any node that answers can tell",
    r"rail-latency:.*/rounds/0/0/ib_write_(bw|lat)|roce-latency:.*/ib_write_lat": "other flows try it",
    r"rail-bandwidth:.*/tables/[345]": "no compute flow crosses the spines, or the management nodes' leaf",
    r"roce-paths:roce/.*": "it only says which ports need a ping, and all have one",
    r"roce-(bandwidth|latency):.*/(gpu|host)_memory": "without it the higher target holds",
    r"roce-latency:.*/ib_write_bw|pod-fences:.*/service|partitions:.*/managers.*": "another check judges it",
    r"hardware:.*/pci/(0000.*|nvswitch)/.*|(scratch|shared|s3-server):.*/mounts/[03]/(target|label)": "of another part",
    r"gpu-(count|mig|model|nvlinks):.*/lspci/text|gpu-acs:.*/query/text": "either tool gives the GPUs' places",
    r"(client-alone|all-read):facts/.*": "it only says which node is no client, and none is",
    r"link-errors:facts/\w+": "it only says whose links are not judged, and all are",
    r"shared:.*/stand_ins": "without it the type of the file system is judged too",
    r"hardware:.*/pci/gpu\d/class": "only its first byte counts, which a cut may leave",
    r"bmc-firmware:.*/name": "the id names the part too",
    r"tools:.*/ib_write_bw": "older releases did not look for it, and the rail checks need it",
    r"pod-adapters:.*/rdma_ports(/0/(port|device))?": "hcas has the compute ports too",
    r"roce-ports:.*/(gid/index|device)|gang:.*/seconds|scratch:.*/fstype": "it is only shown",
    r"slurm-node:.*/reason": "it counts only for a node that is drained",
    r"firmware-settings:signs/(gpu0[2-4]|mgmt).*": "a peer's",
    r"firmware-settings:.*/(psid|pci|model)": "it says which of the group's parts are alike, and there may be none",
    r".*:signs.*/(serial|label)|pcie-replays:.*/uuid|cable-health:.*/pci": "it only names the part",
    r"drive-health:.*/state": "a drive that gives its log answers",
    r"firmware-settings:.*/dimms/0/speed": "some firmware gives none",
    r"login-limits:.*/MemoryMax": "a number that is cut is a limit still",
}
"""By a pattern of CHECK:PATH."""


class Watched(dict):
    """Notes the path of each value that is looked up."""

    def __init__(self, entries, path, read):
        super().__init__({key: watched(value, (*path, key), read) for key, value in entries.items()})
        self.path, self.read = path, read

    def __getitem__(self, key):
        self.read[(*self.path, key)] = None
        return super().__getitem__(key)

    def get(self, key, default=None):
        return self[key] if key in self else default  # noqa: SIM401


def watched(value, path, read):
    if isinstance(value, list):
        return [watched(item, (*path, index), read) for index, item in enumerate(value)]
    return Watched(value, path, read) if isinstance(value, dict) else value


def at(value, path):
    return at(value[path[0]], path[1:]) if path else value


def replaced(value, path, new):
    """A copy that shares all but the way to the field."""
    copy = value.copy()
    if path[1:]:
        copy[path[0]] = replaced(value[path[0]], path[1:], new)
    elif new is GONE:
        del copy[path[0]]
    else:
        copy[path[0]] = new
    return copy


def damages(value, chance):
    """What a value is once it is lost, blank, replaced or cut."""
    is_text = isinstance(value, str) and len(value) > 1
    cut = [value[: int(len(value) * chance.uniform(start, start + 0.3))] for start in (0, 0.3, 0.6)] if is_text else []
    not_a_number = [float("nan")] * (type(value) in (int, float))
    return [each for each in (GONE, None, "", "Unknown Error", *cut, *not_a_number) if each != value]


@cache
def worlds():
    with TemporaryDirectory() as folder:
        small, wired, roce, slurm, cached = (
            plan_of(Path(folder, name), *site)
            for name, site in {
                "a": (cluster.SITE, SHEET),
                "b": (fabric_evidence.SITE,),
                "c": (ROCE,),
                "d": (slurm_evidence.SITE,),
                "e": (cache_evidence.SITE,),
            }.items()
        )
        found = [(small, cluster.healthy(small)), (wired, fabric_evidence.Fabric(wired).evidence())]
        found += [(roce, Rails(roce).evidence()), (slurm, slurm_evidence.sound(slurm))]
        found.append((cached, cache_evidence.sound(cached)))
        return [(plan, json.loads(json.dumps(evidence))) for plan, evidence in found]


def first_pass(check):
    for plan, evidence in worlds():
        for part in sorted(check.parts(plan), key=lambda part: part != "gpu01"):
            if check.run(plan, evidence, part).status is Status.PASS:
                return plan, evidence, part
    raise AssertionError(f"{check.name} passes on none of the healthy evidence")


@pytest.mark.parametrize("name", CHECKS)
def test_no_check_passes_on_a_damaged_field(name):
    check, chance, read = CHECKS[name], random.Random(name), {}
    plan, evidence, part = first_pass(check)
    check.judge(plan, watched(evidence, (), read), part)
    # Of the entries of a list, the first stands for all.
    paths = {tuple(0 if isinstance(step, int) else step for step in path): path for path in reversed(read)}.values()
    relied_on, passes = 0, []
    for path in paths:
        place, value = f"{name}:{'/'.join(map(str, path))}", at(evidence, path)
        if any(re.fullmatch(pattern, place) for pattern in UNJUDGED):
            continue
        relied_on += 1
        for damage in damages(value, chance) if path[1:] else (GONE, {}):
            if check.run(plan, replaced(evidence, path, damage), part).status is Status.PASS:
                passes.append(f"{place} = {'gone' if damage is GONE else repr(damage)[:20]}")
    assert not passes, "\n".join(passes)
    assert relied_on


NEEDS = {
    "gpu-memory": ("ecc_mode", "ecc_errors", "remapped_rows"),
    "gpu-throttling": ("clocks_event_reasons", "temperature"),
    "gpu-model": ("product_name", "fb_memory_usage", "gpu_power_readings"),
    "gpu-fabric-manager": ("fabric",),
    "gpu-firmware": ("vbios_version",),
    "gpu-pcie": ("pci", "performance_state"),
    "gpu-services": ("persistence_mode",),
    "gpu-nvlinks": ("uuid",),
}


@pytest.mark.parametrize("field", [*gpu_evidence._HEALTHY, "uuid"])
def test_no_check_passes_on_a_field_that_nvidia_smi_could_not_give(field):
    plan, evidence = worlds()[0]
    (check,) = (name for name, starts in NEEDS.items() if field.startswith(starts))
    for damage in (None, "", "N/A", "Unknown Error", "GPU requires reset", "Insufficient Permissions"):
        output = gpu_evidence.query({field: damage})
        result = CHECKS[check].run(plan, replaced(evidence, gpu_evidence.QUERY, output), "gpu01")
        assert result.status in (Status.FAIL, Status.ERROR), damage
        if check in ("gpu-memory", "gpu-throttling", "gpu-fabric-manager") and damage not in (None, "N/A"):
            assert READERS["nvidia-smi"](output["text"]).errors, damage


@pytest.mark.parametrize("tool", READERS)
def test_no_reader_passes_on_what_is_not_its_tools_output(tool):
    for text in ("", "\n\n", "N/A", "Unknown Error", "{}", f"bash: {tool}: command not found"):
        assert READERS[tool](text).errors, text
