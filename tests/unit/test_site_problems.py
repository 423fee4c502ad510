import copy
from contextlib import suppress

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from sites import SHEET, SMALL, edited, plan_of, problems_of

from rackwright.plan.export import plan_json
from rackwright.plan.inventory import make_inventory
from rackwright.site import InvalidSiteError

DATA_NETWORK = ("  bmc:", "  data: {cidr: 10.0.2.0/24}\n  bmc:")
# The edits, the line that is blamed, and what the problem must say.
CASES = {
    "misspelt key": (("per_rack", "per_rak"), "per_rak", "Did you mean 'per_rack'?"),
    "misspelt required key": (("offset: 101", "ofset: 101"), "ofset", "Did you mean 'offset'?"),
    "misspelt section": (("networks", "netwroks"), "netwroks", "Did you mean 'networks'?"),
    "misspelt network": (("  management: {c", "  managment: {c"), "managment", "Did you mean 'management'?"),
    "key in capitals": (("domain", "Domain"), "Domain", "Did you mean 'domain'?"),
    "misspelt value": (("role: gpu", "role: gpus"), "gpus", "Did you mean 'gpu'?"),
    "misspelt profile": (("dgx-h100", "dgxh100"), "dgxh100", "Did you mean 'dgx-h100'?"),
    "duplicate key": (("capacity: 8", "capacity: 8\n    capacity: 9"), "capacity: 9", "first given on line 25"),
    "missing key": (("    offset: 101\n", ""), "  gpu:", "groups.gpu.offset is missing"),
    "mount on /etc": (("mount: /shared", "mount: /etc"), "/etc", "would hide the system's"),
    "no number": (("offset: 101", "offset: many"), "many", "valid integer"),
    "even control planes": (("mgmt[1-3]", "mgmt[1-4]"), "mgmt[1-4]", "Use 3 or 5 management nodes"),
    "no control plane": (("role: management", "role: gpu"), "groups:", "no control plane"),
    "gateway outside": (("gateway: 10.0.0.1", "gateway: 10.9.0.1"), "10.9.0.1", "outside the management network"),
    "gateway reserved": (("gateway: 10.0.0.1", "gateway: 10.0.0.107"), "10.0.0.107", "group gpu reserves"),
    "full subnet": (("10.0.1.0/24", "10.0.1.0/26"), "/26", "is full: it has 62 addresses"),
    "full pods": (("10.64.0.0/16", "10.64.0.0/18"), "/18", "Widen it to /17"),
    "host bits": (("10.0.1.0/24", "10.0.1.7/24"), "10.0.1.7", "10.0.1.0/24"),
    "networks overlap": (("10.64.0.0/16", "10.0.0.0/16", "  bmc: {cidr: 10.0.1.0/24}\n", ""), "/16", "overlaps"),
    "groups overlap": (("offset: 101", "offset: 14"), "offset: 14", "Set the offset to 15 or more"),
    "same vlan": (("10.0.1.0/24", "10.0.1.0/24, vlan: 10"), "bmc:", "duplicate VLAN 10"),
    "tag without vlan": (("10.0.1.0/24", "10.0.1.0/24, tagged: yes"), "bmc:", "Give its 'vlan'"),
    "past capacity": (("capacity: 8", "capacity: 3"), "gpu[01-04]", "node numbers 1 to 3"),
    "range backwards": (("gpu[01-04]", "gpu[04-01]"), "gpu[04-01]", "lower number first"),
    "range too large": (("gpu[01-04]", "gpu[1-999999]"), "999999", "16384"),
    "duplicate name": (("gpu[01-04]", "mgmt[3-4]"), "mgmt[3-4]", "duplicate name mgmt3"),
    "reserved group": (("  gpu:", "  layer_base:"), "layer_base", "Rename the group"),
    "unknown rack": (("racks: m1", "racks: m9"), "m9", "unknown rack 'm9'"),
    "racks full": (("per_rack: 4", "per_rack: 1"), "racks: r[1-2]", "hold 2 nodes, not 4"),
    "appliance": (("dgx-h100", "ess-3000"), "role: gpu", "does not suit"),
    "unknown node": (("teams:\n", "nodes: {gpu1: {state: retired}}\nteams:\n"), "gpu1:", "no group has the node gpu1"),
    "address taken": (
        ("teams:\n", "nodes: {gpu01: {addresses: {management: 10.0.0.102}}}\nteams:\n"),
        "10.0.0.102",
        "gpu01 and gpu02 both have it",
    ),
    "fabric too small": (("teams:\n", "fabric: {speed: ndr, switch_ports: 8}\nteams:\n"), "fabric", "20 leaves of 4"),
    "duplicate id": (("uid: 2001", "uid: 3002"), "uid: 3002", "blue has it too"),
    "unknown team": (("teams: red", "teams: redd"), "redd", "Did you mean 'red'?"),
    "bad key": (("teams: red", 'ssh_keys: "ssh-rsa x\\nMatch all"'), "ssh_keys", "OpenSSH public key"),
    "shell in a path": (("/shared", '"/a;reboot"'), "reboot", "absolute path"),
    "relative state": (("/nonexistent/state", "here"), "here", "absolute folder"),
    "disk twice": (("/dev/sdb\n", "[/dev/sdb, /dev/sdb]\n"), "/dev/sdb, /dev/sdb", "twice"),
    "untagged twice": (
        (*DATA_NETWORK, "per_rack: 4", "per_rack: 4\n    interfaces: {data: eno3}"),
        "eno3",
        "two untagged",
    ),
    "two s3 servers": (("    nodes: mgmt[1-3]\n    b", "    nodes: mgmt[1-2]\n    b"), "mgmt[1-2]", "one server down"),
    "s3 on no node": (
        ("    nodes: mgmt[1-3]\n    b", "    nodes: mgmt[1-5]\n    b"),
        "mgmt[1-5]",
        "mgmt4 is no server",
    ),
    "s3 without ca": (("teams:\n", "layers: {ca: off}\nteams:\n"), "layers", "needs the site's CA"),
    "compliance": (
        ("readers: blue", "object_lock: {mode: compliance, days: 9}"),
        "compliance",
        "add 'irreversible_for: data'",
    ),
    "newer format": (("format: 1", "format: 2"), "format", "Upgrade Rackwright"),
    "tab": (("    role: gpu", "\trole: gpu"), "\t", "holds a tab"),
    "no-break space": (("format: 1", "format:\xa01"), "name:", "Line 1 holds a no-break space"),
    "range in braces": (('"r[1-2]"', "r[1-2]"), "racks: [", "needs quotes"),
    "deep nesting": (("teams:\n", "x: " + "[" * 100 + "\nteams:\n"), "[[[", "limit of 16 levels"),
    "alias to itself": (("teams:\n", "x: &a [*a]\nteams:\n"), "&a", "past the limit"),
    "control character": (("small.test", "small\x07.test"), "\x07", "Remove that character"),
}


@pytest.mark.parametrize(("edits", "blamed", "says"), CASES.values(), ids=CASES)
def test_one_mistake_gives_one_problem_with_its_line_and_remedy(tmp_path, edits, blamed, says):
    text = edited(*edits)
    (problem,) = problems_of(tmp_path, text)
    assert says in str(problem)
    assert blamed in text.split("\n")[problem.line - 1]
    assert problem.file == str(tmp_path / "cluster.yml")
    assert problem.remedy


def test_every_problem_is_reported_at_once(tmp_path):
    names = ("misspelt required key", "duplicate key", "even control planes", "gateway outside", "bad key")
    text = edited(*(edit for name in names for edit in CASES[name][0]), "10.0.1.0/24", "10.0.1.192/26")
    sheet = edited("00:00:02", "00:00:01", ".202", ".250", text=SHEET)
    said = [str(problem) for problem in problems_of(tmp_path, text, sheet)]
    for words in (*(CASES[name][2] for name in names), "is full", "nodes.csv:3: duplicate MAC"):
        assert sum(words in line for line in said) == 1, words
    assert len(said) == 7, said


def test_alias_expansion_is_refused(tmp_path):
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 10)]
    (problem,) = problems_of(tmp_path, "\n".join(["a0: &a0 [x]", *levels]))
    assert "200000 values" in problem.message


@pytest.mark.parametrize(
    ("content", "says"),
    [("", "no keys"), ("- a\n", "no keys"), (b"PK\x03\x04\0\0\x81", "not text"), ("#" * (2**22 + 1), "4 MiB")],
    ids=["empty", "list", "binary", "huge"],
)
def test_a_file_that_is_no_description_is_refused(tmp_path, content, says):
    assert says in problems_of(tmp_path, content)[0].message


def _places(value, place=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*place, key)
            yield from _places(value[key], (*place, key))


CLEAN = yaml.safe_load(SMALL)
JUNK = [
    None,
    "",
    "x",
    "gpu01",
    "mgmt[1-3]",
    0,
    -1,
    1,
    3,
    10**9,
    [],
    {},
    ["x"],
    [[]],
    {"x": None},
    "10.0.0.0/32",
    "data",
]


@settings(max_examples=400)
@given(st.lists(st.tuples(st.sampled_from(list(_places(CLEAN))), st.sampled_from(JUNK)), min_size=1, max_size=4))
def test_any_damage_gives_problems_or_a_whole_plan(tmp_path, damage):
    data = copy.deepcopy(CLEAN)
    for place, junk in damage:
        with suppress(KeyError, IndexError, TypeError):
            container = data
            for step in place[:-1]:
                container = container[step]
            container[place[-1]] = copy.deepcopy(junk)
    with suppress(InvalidSiteError):
        plan = plan_of(tmp_path, yaml.safe_dump(data, sort_keys=False), SHEET)
        assert len(plan_json(plan)["hosts"]) == len(make_inventory(plan).host_variables)
