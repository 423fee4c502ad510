"""The real Spark, PyTorch and Petastorm. A cluster's completions are processes of this machine, on loopback."""

import json
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import urllib3

from helpers import Bench, contents, fetched, folder, until
from rwmeta import Client, TaskFailed
from tooling.environments import METADATA, commands
from tooling.servers import free_port

pytestmark = pytest.mark.full
EXTRACT = "rwmeta steps extract --integer n --text label --file image"


@pytest.fixture(autouse=True)
def _with_spark(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", f"{commands('drives')}:{os.environ['PATH']}")
    monkeypatch.setenv("TMPDIR", str(folder({}, "scratch")))
    monkeypatch.delenv("JAVA_HOME", raising=False)


def run(line, *more):
    return subprocess.run([*line.split(), *map(str, more)], capture_output=True, text=True, check=False)


def logs(drives, rows):
    files = {f"{drive}/{n}.jpg": f"{drive} {n}" for drive in drives for n in range(rows)}
    table = "n,label,image\n" + "".join(f"{n},é{n},{n}.jpg\n" for n in range(rows))
    return folder(files | {f"{drive}/log.csv": table for drive in drives})


def ours(word=""):
    """The command lines of the processes that this test has started, by id."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"TMPDIR={os.environ['TMPDIR']}".encode() in (process / "environ").read_bytes().split(b"\0"):
                found[int(process.name)] = (process / "cmdline").read_text()
    return {pid: line for pid, line in found.items() if word in line}


def on_a_cluster(count):
    return {"completions": count, "env": {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}}


def test_petastorm_reads_what_is_extracted_and_a_second_extraction_mixes_in_nothing():
    done = run(EXTRACT, "--input", source := logs("ab", 3), "--output=out")
    assert (done.returncode, done.stdout) == (0, "Logs: 2, rows: 6, Parquet files: 2\n"), done.stderr
    assert sorted(first := contents("out")) == ["a/log.csv.00000.parquet", "b/log.csv.00000.parquet"]
    script = """if True:
        import sqlite3  # It needs conda's libstdc++, and PyArrow's wheel would load the system's.
        import pathlib, petastorm, sys
        files = sorted(pathlib.Path(sys.argv[1]).rglob("*.parquet"))
        with petastorm.make_batch_reader([f"file://{file}" for file in files]) as reader:
            print(sorted((int(n), bytes(image).decode()) for one in reader for n, image in zip(one.n, one.image)))
    """
    read = subprocess.check_output([commands("petastorm") / "python", "-c", script, Path("out").absolute()], text=True)
    assert read.splitlines()[0] == str(sorted((n, f"{drive} {n}") for drive in "ab" for n in range(3)))

    (source / "a/0.jpg").write_text("another")
    assert "is from another extraction" in run(EXTRACT, "--input", source, "--output=out").stderr
    (source / "b/1.jpg").unlink()
    done = run(EXTRACT, "--input", source, "--output=out")
    assert (done.returncode, "b/log.csv:3: image: there is no file" in done.stderr) == (2, True), done.stderr
    assert (contents("out"), ours(), list(Path("scratch").glob("spark-*"))) == (first, {}, [])


JOB = """
import os, sys, time
from pathlib import Path
from pyspark.sql import SparkSession
import helper

def work(row):
    if HERE:
        Path(HERE, f"started-{os.getppid()}").touch()
        while not Path(HERE, "go").exists():
            time.sleep(0.1)
    return (helper.twice(int(row.n)),)

HERE = os.environ.get("HERE")
spark = SparkSession.builder.getOrCreate()
rows = spark.read.csv(sys.argv[1] + "/a/log.csv", header=True).repartition(4)
spark.createDataFrame(rows.rdd.map(work), "n long").write.parquet(sys.argv[2] + "/twice")
print("master", spark.sparkContext.master)
"""


@pytest.fixture
def spark(laptop):
    bench = Bench(laptop.red)
    laptop.red.create("logs", logs("ab", 20))
    folder({"job.py": JOB, "helper.py": "def twice(n):\n    return 2 * n\n"}, bench.code)
    return bench


def job(**more):
    mounts = {"inputs": [{"name": "logs", "mount_path": "in"}], "outputs": [{"name": "t", "mount_path": "out"}]}
    return {"name": "t", "command": ["rwmeta", "spark", "job.py", "in", "out"], **mounts, **more}


def doubled(client):
    client.get("t", "got")
    assert not list(Path("got").rglob("*.crc"))
    return sorted(pq.read_table("got/twice")["n"].to_pylist())


def test_on_a_laptop_a_job_runs_in_local_mode_and_has_a_lineage(spark):
    build = spark.run(job(completions=2, cpus=1.5))[0].build
    assert (doubled(spark.client), build.inputs[0].volume) == (list(range(0, 40, 2)), "red/logs")
    assert "master local[4,4]" in spark.output()
    folder({"job.py": "raise SystemExit(3)"}, spark.code)
    with pytest.raises(TaskFailed):
        spark.run(job(**on_a_cluster(2)))
    assert ("ended with status 3" in spark.output(), ours()) == (True, {})


def listening(pid):
    """A process's TCP ports."""
    sockets = {str(link.readlink()) for link in Path(f"/proc/{pid}/fd").iterdir() if link.exists()}
    lines = [line.split() for name in ("tcp", "tcp6") for line in Path(f"/proc/net/{name}").read_text().splitlines()]
    return [int(cells[1][-4:], 16) for cells in lines if cells[3] == "0A" and f"socket:[{cells[9]}]" in sockets]


def test_a_cluster_keeps_strangers_out_and_a_killed_executor_changes_no_result(spark):
    task = job(**on_a_cluster(2))
    task["env"]["HERE"] = str(here := folder({}))
    task["code"] = ["job.py", "helper.py"]
    with ThreadPoolExecutor(1) as pool, ExitStack() as stack:
        stack.callback((here / "go").touch)
        running = pool.submit(spark.run, task)
        until(lambda: len(list(here.iterdir())) == 2 or running.done())
        (secret,) = (file.read_text() for file in Path().glob("**/spark-secret"))
        assert not ours(secret)
        statuses = []
        for port in (port for pid in ours("org.apache.spark.deploy.") for port in listening(pid)):
            with suppress(urllib3.exceptions.HTTPError):  # Most ports speak no HTTP.
                statuses.append(urllib3.request("GET", f"http://127.0.0.1:{port}/", retries=False, timeout=20).status)
        assert statuses == [403] * 3  # The pages of the master and of two workers.
        executors = ours("CoarseGrainedExecutorBackend")
        assert len(executors) == 2
        os.kill(min(executors), signal.SIGKILL)
        until(lambda: set(ours("CoarseGrainedExecutorBackend")) - set(executors))
    running.result()
    assert ("Lost executor" in spark.output(), doubled(spark.client)) == (True, list(range(0, 40, 2)))
    assert (secret in spark.output(), ours()) == (False, {})


def test_a_cluster_extracts_the_same_bytes_as_a_laptop(spark):
    command = [*EXTRACT.split(), "--input=in", "--output=out"]
    build = spark.run(job(command=command, **on_a_cluster(2)))[0].build
    assert run(EXTRACT, "--input", logs("ab", 20), "--output=out").returncode == 0
    assert (fetched(spark.client, "t"), build.metrics) == (contents("out"), {"logs": 2, "files": 2, "rows": 40})


RANK = """
import json, sys, torch, torch.distributed as dist
from rwmeta.loader import Batches

if __name__ == "__main__":
    batches = Batches("data", 4)
    dist.init_process_group("gloo", sys.argv[1], rank=int(sys.argv[2]), world_size=2)
    loader = torch.utils.data.DataLoader(
        batches, batch_size=None, num_workers=2, persistent_workers=True, multiprocessing_context=sys.argv[3]
    )
    epochs = []
    for epoch in (0, 1, 0):
        batches.set_epoch(epoch)
        epochs.append([])
        for batch in loader:
            dist.all_reduce(torch.zeros(1))  # As for gradients: it fails if the other rank has no such step.
            assert batch["image"] == [b"%d" % n for n in batch["n"]] and batch["time"].equal(batch["n"])
            epochs[-1].append(batch["n"].tolist())
        assert len(epochs[-1]) == len(loader)
    dist.destroy_process_group()
    print(json.dumps([sum(epoch, []) for epoch in epochs]))
"""


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_two_ranks_with_workers_see_each_row_once_in_each_epoch(start):
    table = pa.table({"n": range(41), "image": [b"%d" % n for n in range(41)]})
    table = table.append_column("time", table["n"].cast(pa.timestamp("ns")))
    pq.write_table(table, folder({}, "data") / "a.parquet", row_group_size=6)
    command = ["python", folder({"rank.py": RANK}) / "rank.py", Path("meeting").absolute().as_uri()]
    env = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "TMPDIR": "/tmp"}  # A socket's path must be short.
    ranks = [subprocess.Popen([*command, rank, start], stdout=subprocess.PIPE, env=env) for rank in "01"]
    one, other = (json.loads(rank.communicate()[0]) for rank in ranks)
    assert [sorted(one[epoch] + other[epoch]) for epoch in range(3)] == [list(range(41))] * 3
    assert one[0] == one[2] != one[1]


def test_the_example_with_drives_reruns_only_the_new_drives_part():
    done = run(sys.executable, METADATA / "example/drives/run", "tour")
    assert done.returncode == 0, done.stderr
    with Client(home="tour/home") as client:
        attempts = [attempt for one in list(client.runs())[:2] for attempt in client.run(one.id).attempts]
        ran = sorted(attempt.part for attempt in attempts if attempt.part and attempt.state != "reused")
        assert ran == ["drive=drive-4", *(f"part={split}/drive-4" for split in ("test", "train", "validation"))]
        night = [file.path for file in client.files("night") if file.path.endswith(".jpg")]
        assert night == [f"drive-{drive}/front/{n:04}.jpg" for drive in range(1, 5) for n in range(40, 80)]
        metrics = client.lineage("detector", depth=1).builds[0].metrics
        assert metrics["rows_in_an_epoch"] == sum(
            bool(re.match(r"train/.*jpg", f.path)) for f in client.files("splits")
        )
        assert metrics["test_accuracy"] > 0.8
