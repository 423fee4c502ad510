from collections import Counter

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from sites import ROOT, cli_json, problems_of, write_site

from rackwright.cli.main import main
from rackwright.site import load_site
from rackwright.site.model import Team
from rackwright.site.quotas import Pool, Pools, QuotaError


def mixed(**teams):
    """32 nodes with eight H200, and 8 with eight B200."""
    site = yaml.safe_load((ROOT / "inventory/h100-pod/cluster.yml").read_text())
    kept = ("format", "name", "domain", "state_url", "versions", "networks", "profiles", "kubernetes")
    management = next(group for group in site["groups"].values() if group["role"] == "management")
    groups = {
        "mgmt": {key: value for key, value in management.items() if "rack" not in key},
        "h": {"role": "gpu", "nodes": "h[01-32]", "profile": "dgx-h200", "offset": 101, "capacity": 32},
        "b": {"role": "gpu", "nodes": "b[01-08]", "profile": "dgx-b200", "offset": 141, "capacity": 8},
    }
    return yaml.safe_dump(
        {key: site[key] for key in kept}
        | {"groups": groups, "layers": {"ethernet": "off", "scratch": "off"}}
        | {"storage": {"shared": {"mount": "/shared"}, "s3": {"nodes": management["nodes"]}}}
        | {"teams": {name: {"gid": 3001 + n, **team} for n, (name, team) in enumerate(teams.items())}},
        sort_keys=False,
    )


@pytest.mark.parametrize(
    ("teams", "wanted"),
    [
        ({"red": {"gpus": 64}}, [48, 16]),
        ({"red": {"gpus": 16}}, [16, 0]),
        ({"red": {"gpus": 12}, "blue": {"gpus": 4}}, [12, 0, 4, 0]),
        ({"red": {"gpus": 64}, "blue": {"gpus": {"b200": 64}}}, [64, 0, 0, 64]),
        ({"red": {"gpus": {"NVIDIA H200": 48, "B200": 16}}, "blue": {}}, [48, 16, 208, 48]),
        ({"red": {}, "blue": {}, "green": {}}, [80, 24, 88, 16, 80, 24]),
    ],
)
def test_the_plan_deals_out_whole_nodes(tmp_path, capsys, teams, wanted):
    (tmp_path / "cluster.yml").write_text(mixed(**teams))
    assert [quota["gpus"] for quota in cli_json(capsys, "plan", tmp_path)[1]["quotas"]] == wanted


def test_a_limit_by_model_lets_no_other_be_borrowed(tmp_path, capsys):
    (tmp_path / "cluster.yml").write_text(mixed(red={"gpus": 0, "borrow_gpus": {"H200": 999}}))
    assert main(["plan", str(tmp_path), "--section=quotas"]) == 0
    assert capsys.readouterr().out.split()[-10:] == [
        "red",
        "kubernetes",
        "dgx-h200",
        "0",
        "256",
        "red",
        "kubernetes",
        "dgx-b200",
        "0",
        "0",
    ]


@pytest.mark.parametrize(
    ("team", "says"),
    [
        ({"gpus": {"B200": 57}}, "promised 65 B200 GPUs, and the site has 64"),
        ({"gpus": 313}, "promised 321 GPUs, and the site has 320"),
        ({"gpus": {"H100": 8}}, "no node has GPUs of the model H100. Use one of: B200, H200."),
        ({"borrow_gpus": {"H100": 8}}, "no node has GPUs of the model H100"),
        *(({"gpus": bad}, "or one for each model") for bad in (-1, "all", [8], {"H200": -8}, {"nvidia": 8})),
    ],
)
def test_what_cannot_be_given_is_refused(tmp_path, team, says):
    (problem,) = problems_of(tmp_path, mixed(red={"gpus": {"B200": 8}}, blue=team))
    assert says in str(problem)


@pytest.fixture(scope="module")
def pools(tmp_path_factory):
    return Pools(load_site(write_site(tmp_path_factory.mktemp("site"), mixed(red={}))).nodes)


COUNTS = st.integers(0, 130)


@given(asked=st.lists(st.none() | COUNTS | st.dictionaries(st.sampled_from(["H200", "B200"]), COUNTS), max_size=5))
def test_each_team_gets_what_it_names_and_no_gpu_is_given_twice(pools, asked):
    teams = {str(index): Team(gid=3001, gpus=gpus) for index, gpus in enumerate(asked)}
    by_model = sum((Counter(gpus) for gpus in asked if isinstance(gpus, dict)), Counter())
    in_all = by_model.total() + sum(gpus for gpus in asked if isinstance(gpus, int))
    if by_model["H200"] > 256 or by_model["B200"] > 64 or in_all > 320:
        with pytest.raises(QuotaError):
            pools.deal(teams)
        return
    owned = [quota.own for quota in pools.deal(teams).values()]
    assert sum(owned, Counter()) <= pools.totals
    for gpus, own in zip(asked, owned, strict=True):
        if isinstance(gpus, dict):
            assert own == Counter({Pool(f"dgx-{model.lower()}", "kubernetes"): count for model, count in gpus.items()})
        elif gpus is not None:
            assert own.total() == gpus


def test_a_stored_site_that_promises_its_management_nodes_gpus_still_opens(tmp_path):
    site = yaml.safe_load(mixed(red={"gpus": 323}))
    site["profiles"][site["groups"]["mgmt"]["profile"]]["gpus"] = {"count": 1, "model": "L4", "architecture": "ada"}
    assert load_site(write_site(tmp_path, yaml.safe_dump(site))).cluster.teams["red"].gpus == 323
