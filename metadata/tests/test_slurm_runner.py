"""The rules of workflows under Slurm. Its four commands are stand-ins, which run our batch script on this machine."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import pytest

from helpers import Bench, contents, fetched, folder, put, until
from rwmeta import Cancelled, Client, Invalid, TaskFailed
from rwmeta.workflow import slurm


@pytest.fixture
def bench(laptop, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(__file__).with_name('slurm_stand_in')}:{os.environ['PATH']}")
    monkeypatch.setenv("SLURM_CONF", str(folder({}, "slurm")))
    monkeypatch.setenv("RWMETA_RUNNER", "slurm")
    monkeypatch.setattr(slurm, "POLL_SECONDS", 0.05)
    with Client(laptop.service.url, laptop.tokens["red"], home="shared") as client:
        put(client, "data", "one")
        yield Bench(client)


def test_a_task_gets_its_resources_ranks_and_secret_and_its_words_stay_text(bench, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    script = 'echo $KEY; echo "$1 $(cat /data/file) $MASTER_ADDR $PET_NNODES" > /out/$JOB_COMPLETION_INDEX'
    needs = {"completions": 2, "gpus": 4, "cpus": 1.5, "memory": "2Gi", "timeout": "90s", "secrets": ["KEY"]}
    Path("slurm/down").touch()
    build = bench.run(bench.task("t", script, ["data"], args=["'$(x)\n#SBATCH {a}"], **needs))[0].build
    assert fetched(bench.client, "t") == dict.fromkeys("01", b"'$(x)\n#SBATCH {a} one node1-0 2\n")
    assert (build.nodes, bench.output()) == (["node1-0", "node1-1"], "***\n***\n")
    wanted = {"--nodes=2", "--gpus-per-node=4", "--cpus-per-task=2", "--mem=2048M", "--time=2", "--requeue"}
    assert wanted <= set(Path("slurm/1/options").read_text().split())
    assert not [name for name, data in contents(".").items() if b"hunter2" in data]


@pytest.mark.parametrize(
    ("how", "checkpoint", "nodes"),
    [
        ("REQUEUE", True, ["node1-0", "node1-0-again"]),
        ("PREEMPTED", True, ["node1-0", "node2-0"]),
        ("NODE_FAIL", False, ["node2-0"]),
    ],
)
def test_a_preempted_task_needs_no_retry_and_owes_its_checkpoint_to_the_first_node(bench, how, checkpoint, nodes):
    save = 'touch "$RWMETA_CHECKPOINTS/step"' if checkpoint else "true"
    script = f"""
        if mkdir "$HERE/once"; then {save}; echo {how} > "$SLURM_CONF/next"; exit 143; fi
        ls "$RWMETA_CHECKPOINTS" > out/found
    """
    assert bench.run(bench.scripted("t", script))[0].build.nodes == nodes
    assert (bench.states(), fetched(bench.client, "t")) == (
        ["preempted", "succeeded"],
        {"found": b"step\n" * checkpoint},
    )


@pytest.mark.parametrize(
    ("script", "more", "message"),
    [
        ("exit 3", {}, r"\(Slurm's job 1\) ended with status 3"),
        ('echo OUT_OF_MEMORY > "$SLURM_CONF/next"', {}, "ended as OUT_OF_MEMORY"),
        ('echo TIMEOUT > "$SLURM_CONF/next"', {"timeout": "1m"}, "past its timeout"),
        ("true", {"gpus": 99}, "sbatch failed: .* not available"),
    ],
)
def test_a_job_that_fails_or_is_refused_makes_no_build(bench, script, more, message):
    for _ in range(2):
        with pytest.raises(TaskFailed, match=message.replace("job 1", r"job \d")):
            bench.run(bench.scripted("t", script, **more))
    assert list(bench.client.builds()) == []


def test_a_cancelled_run_cancels_its_job_even_if_the_controller_is_away_at_first(bench):
    Path("slurm/busy").touch()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(bench.run, bench.scripted("t", 'touch "$HERE/started"; await never'))
        until(lambda: Path("started").exists() and Path("slurm/1/pid").exists())
        bench.client.cancel(1)
        assert isinstance(running.exception(), Cancelled)
    assert "CANCELLED" in Path("slurm/1/line").read_text()


def test_the_job_of_a_killed_client_is_taken_up(bench, monkeypatch):
    task = bench.scripted("t", "await go; touch out/f")
    with monkeypatch.context() as patch:
        patch.setattr(slurm.SlurmRunner, "_follow", lambda *_: 1 / 0)
        patch.setattr(slurm.SlurmRunner, "_cancel", lambda *_: None)
        with pytest.raises(ZeroDivisionError):
            bench.run(task)
    follow = slurm.SlurmRunner._follow
    monkeypatch.setattr(slurm.SlurmRunner, "_follow", lambda *given: Path("go").touch() or follow(*given))
    bench.run(task)
    assert (bench.ran(), Path("slurm/2").exists()) == (["t"], False)


@pytest.mark.parametrize("arrives", [True, False])
def test_files_that_the_shared_file_system_shows_late_are_waited_for(bench, monkeypatch, arrives):
    wait = slurm._await_files

    def late(job, files):
        hidden = files[-1].rename("hidden")
        if arrives:
            threading.Timer(0.2, hidden.rename, [files[-1]]).start()
        wait(job, files)

    monkeypatch.setattr(slurm, "_await_files", late)
    monkeypatch.setattr(slurm, "LATENCY_SECONDS", 600 * arrives)
    with nullcontext() if arrives else pytest.raises(TaskFailed, match="must share that folder"):
        bench.run(bench.task("t", "true"))
    assert len(list(bench.client.builds())) == arrives


def test_a_home_that_a_node_could_not_be_given_is_refused(bench, laptop):
    with pytest.raises(Invalid, match="no space or quote"):
        Bench(laptop.red).run(bench.task("t", "true"))
