"""Which clients are read again, and which are then called slow."""

from types import SimpleNamespace

import pytest
from evidence import SITE, fio, fio_job, healthy
from sites import SHEET, edited, plan_of

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.collect import shared_read

NFS = {"target": "/shared", "fstype": "nfs4", "options": "rw,proto=rdma,addr=192.0.2.1", "label": None}


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    return plan_of(tmp_path_factory.mktemp("site"), edited(", kind: scale}", "}", text=SITE), SHEET)


def read(plan, **rates):
    """Return the slow clients, and the runs of each. A client reads at the listed rates in turn, and then at 1 GB/s."""
    evidence, left = healthy(plan), {name: iter(each) for name, each in rates.items()}
    facts = {host.name: evidence[f"facts/{host.name}"] for host in plan.in_service()}
    for each in facts.values():
        each["mounts"].append(NFS)

    def probe(node, *_, step, **__):
        rate = next(left.get(node, iter(())), 1.0) if step == "alone" else 1.0
        return {"started": 100, "output": fio(fio_job(rate), fio_job(name="single"))}

    collector = SimpleNamespace(plan=plan, facts=facts, gathered=evidence, remote=SimpleNamespace(probe=probe))
    collector.load_obstacle = lambda *_: None
    evidence = evidence | shared_read.collect(collector)
    clients = [host.name for host in plan.in_service() if host.role == "gpu"]
    assert len(clients) == 4
    codes = {name: CHECKS["client-alone"].run(plan, evidence, name).code for name in clients}
    assert set(codes.values()) <= {None, "storage.slow_client"}
    return [name for name in clients if codes[name]], [len(evidence[f"shared-read/{n}"]["alone"]) for n in clients]


def test_like_clients_read_once(plan):
    assert read(plan) == ([], [1, 1, 1, 1])


@pytest.mark.parametrize("lucky", ["gpu01", "gpu04"])
def test_one_burst_does_not_make_the_others_slow(plan, lucky):
    assert read(plan, **{lucky: [3.78]})[0] == []


@pytest.mark.parametrize("rates", [[3.78, 3.78, 3.78], [3.78, 1.0, 3.78], [3.78, 3.78, 1.0]])
def test_a_rate_that_one_client_repeats_shows_that_the_others_are_slow(plan, rates):
    assert read(plan, gpu01=rates)[0] == ["gpu02", "gpu03", "gpu04"]


def test_a_slow_client_gets_three_tries_and_only_one_peer_reads_with_it(plan):
    slow, runs = read(plan, gpu02=[0.5, 0.5, 0.5])
    assert slow == ["gpu02"]
    assert runs[1] == 3
    assert sorted(runs) == [1, 1, 3, 3]


def test_one_slow_run_is_no_finding(plan):
    assert read(plan, gpu02=[0.5])[0] == []
