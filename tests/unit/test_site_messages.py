"""Statements that disagree, unsupported values, and mistakes that are repeated."""

import pytest
from sites import SHEET, SMALL, cli_json, edited, plan_of, problems_of, write_site

FABRIC = "fabric: {speed: ndr, switch_ports: 64}\n"
LARGE = edited(
    *("gpu[01-04]", "gpu[01-10000]", "capacity: 8", "capacity: 10000", "per_rack: 4", "per_rack: 5000"),
    *("10.0.0.0/24", "10.0.0.0/16", "10.0.1.0/24", "10.1.0.0/16", "10.64.0.0/16", "11.0.0.0/8"),
)


@pytest.mark.parametrize(
    ("more", "says"),
    [
        ("nodes: {gpu01: {addresses: {bmc: 10.0.1.9}}}", "nodes.csv:2: gpu01's bmc_address is 10.0.1.201 here, and"),
        (
            'nodes:\n  gpu02: {state: retired}\n  "gpu[01-03]": {state: active}',
            "cluster.yml:42: gpu02's state is active here, and retired on line 41",
        ),
        (
            "nodes:\n  gpu02: {state: retired}\n  GPU02: {state: active}",
            "duplicate key 'GPU02', first given on line 41",
        ),
        (
            FABRIC + 'infiniband: {switches: {"leaf[01-02]": {address: 10.0.0.201}, leaf02: {address: 10.0.0.9}}}',
            "leaf02's address is 10.0.0.9 here, and 10.0.0.202",
        ),
    ],
)
def test_two_statements_that_disagree_are_refused(tmp_path, more, says):
    (problem,) = problems_of(tmp_path, SMALL + more, SHEET)
    assert says in str(problem)


def test_statements_that_agree_or_add_to_each_other_are_accepted(tmp_path):
    more = 'nodes: {"gpu[01-02]": {state: spare}, gpu01: {state: spare, addresses: {bmc: 10.0.1.201}}}'
    node = plan_of(tmp_path, SMALL + more, SHEET).hosts["gpu01"]
    assert (node.state, str(node.addresses["bmc"])) == ("spare", "10.0.1.201")


@pytest.mark.parametrize(
    "text",
    [
        *(SMALL + f"versions: {{os: {name}}}" for name in ("rocky-9", "RHEL 9.4", "ubuntu-20.04", "debian-11")),
        *(SMALL + FABRIC.replace("ndr", speed) for speed in ("gdr", "FDR", "hdr100")),
        SMALL + "infiniband: {routing_engine: torus-2QoS}",
        SMALL + "validation: {mpi: mpich}",
        SMALL + "dns_servers: ['2001:db8::1']",
        edited("vlan: 10", "bond_mode: balance-rr"),
        edited("10.0.1.0/24", "'fd00::/64'"),
        edited("dgx-h100", "dgx-h800"),
    ],
    ids=range(13),
)
def test_a_value_that_exists_is_called_unsupported(tmp_path, text):
    (problem,) = problems_of(tmp_path, text)
    assert ("is unsupported" in problem.remedy, "Did you mean" in problem.remedy) == (True, False)


@pytest.mark.parametrize("typed", ["ubunut-24.04", "Ubuntu 24.04 LTS", "ubuntu2404"])
def test_a_misspelling_is_not_called_unsupported(tmp_path, typed):
    (problem,) = problems_of(tmp_path, SMALL + f"versions: {{os: {typed}}}")
    assert problem.remedy == "Did you mean 'ubuntu-24.04'?"


def test_init_calls_a_server_without_a_profile_unsupported(tmp_path, capsys):
    assert (
        "unsupported. Rackwright supports: dgx-1"
        in cli_json(capsys, "init", tmp_path, "--profile=dgx-h800")[1]["error"]
    )


@pytest.mark.parametrize(
    ("name", "header", "row", "says"),
    [
        ("nodes.csv", "name,serial", "dgx{n},S{n}", "no group has the node 'dgx1'"),
        ("nodes.csv", "name,mac", "gpu{n:02},x{n}", "mac cannot be 'x1'"),
        ("nodes.csv", "name,bmc_address", "gpu{n:02},10.9.{high}.{low}", "is outside the bmc network"),
        ("cables.csv", "from,from_port,to,to_port,speed", "dgx{n},mlx5_0,leaf{n},1,NDR", "no group has the node dgx1"),
    ],
)
def test_one_mistake_in_10000_rows_is_one_problem(tmp_path, name, header, row, says):
    rows = (row.format(n=n, high=n // 256, low=n % 256) for n in range(1, 10_001))
    (write_site(tmp_path, LARGE) / name).write_text("\n".join([header, *rows]))
    (problem,) = problems_of(tmp_path, LARGE)
    assert (problem.line, says in problem.message) == (2, True)
    assert problem.message.endswith("(and 9,999 more like it, on lines 3, 4, 5, 6, 7, 8, 9, 10, 11, 12 ... 10001)")


def test_a_repeated_mistake_hides_no_other(tmp_path):
    users = "".join(f"  {name}: {{uid: {n}, taems: red}}\n" for n, name in enumerate("abcdef", 2002))
    problems = problems_of(tmp_path, SMALL + users + "  g: {uid: 2100, admni: true}\n")
    assert [problem.message for problem in problems] == [
        "unknown key 'taems' in users.a (and 5 more like it, on lines 41, 42, 43, 44, 45)",
        "unknown key 'admni' in users.g",
    ]
