"""The charts and the example, as a member of a team uses them."""

import json
import re
import shlex
import sys

import pytest
from lab_tools import on, run, until
from training_tools import (
    EXAMPLE,
    WAIT,
    conditions,
    finish,
    helm,
    logged,
    logs,
    member,
    pods,
    rank,
    running_on,
    stop,
    submit,
    submit_idle,
)

from rackwright.lab.workload_images import MVAPICH

pytestmark = pytest.mark.full
LEAF = "rackwright/leaf"


def test_a_job_trains_on_two_nodes_outlives_a_worker_and_its_model_is_served(name, vision, speech):
    data = run(sys.executable, EXAMPLE / "make_data.py").stdout
    on("gpu01", f"printf %s {shlex.quote(data)} | install -m 644 /dev/stdin /shared/datasets/{name}.csv")
    code = (f"--set-file=code.{file}\\.py={EXAMPLE / file}.py" for file in ("train", "publish", "serve"))
    options = [f"--data=/datasets/{name}.csv", "--epochs=1000000", f"--repository={name}"]
    submit(name, *code, command=["python", "/code/train.py", *options])
    assert len(running_on(name, 2)) == 2
    assert all("kueue.x-k8s.io/workload" in pod["metadata"]["annotations"] for pod in pods(name))

    run_id = logged(name, r"MLflow run (\w+)\n(?s:.*)epoch 10: .* on 2 ranks")[1]
    member("delete", "pod", rank(name, 1), "--now", "--wait=false")
    resumed = int(logged(name, r"resumed after epoch (\d+)")[1])
    assert resumed >= 10
    stop(name)
    logged(name, "published")

    values = (f"--values={EXAMPLE}/inference-values.yaml", f"--set=model.repository={name}")
    helm("install", f"{name}-serve", "charts/inference", *values)
    finish(name)
    member("rollout", "status", f"deployment/{name}-serve", f"--timeout={WAIT}s")

    history = f"/api/2.0/mlflow/metrics/get-history?metric_key=loss&max_results=25000&run_id={run_id}"
    loss = {point["step"]: point["value"] for point in vision.ask("mlflow", history).json()["metrics"]}
    assert sorted(loss) == list(range(1, max(loss) + 1))
    assert loss[resumed + 1] < loss[1] / 2, "the second life must start from the first one's weights"

    points = {"name": "POINT", "datatype": "FP32", "shape": [2, 2], "data": [0.1, -0.1, 0.9, 0.9]}
    path, request = f"/vision-dev/{name}-serve/v2/models/circle/infer", {"method": "POST", "json": {"inputs": [points]}}
    assert speech.ask("inference", path, **request).status_code == 404
    answer = vision.ask("inference", path, **request).json()
    inside, outside = answer["outputs"][0]["data"]
    assert inside > 0.9
    assert outside < 0.1


def test_open_mpi_reduces_across_two_pods(name):
    program = """if True:
        import os
        from mpi4py.MPI import COMM_WORLD as world
        total, nodes = world.allreduce(world.rank + 1), set(world.allgather(os.environ["NODE_NAME"]))
        print(f"sum {total} on {len(nodes)} nodes, {os.environ['NOTE']}")
    """
    note = "$(HOME) `id` 'as' \"typed\""
    submit(
        name, launcher="openmpi", processesPerNode=2, restarts=0, command=["python", "-c", program], env={"NOTE": note}
    )
    finish(name)
    assert logs(name).count(f"sum 10 on 2 nodes, {note}") == 4, logs(name)


def test_mvapich_reduces_across_two_pods(name):
    osu = f"{MVAPICH}/libexec/osu-micro-benchmarks/mpi/collective/osu_allreduce --validation -m 1024:1024 -i 5 -x 1"
    submit(name, launcher="mvapich", restarts=0, command=["bash", "-c", f'echo "rank on $NODE_NAME"; exec {osu}'])
    finish(name)
    assert re.search(r"^1024 .* Pass$", logs(name), re.MULTILINE), logs(name)
    assert len(set(re.findall(r"rank on (\w+)", logs(name)))) == 2


def test_two_jobs_of_three_quarters_run_one_after_the_other(name):
    first, second = f"{name}-first", f"{name}-second"
    submit_idle(first, nodes=3)
    submit_idle(second, nodes=3)
    running_on(first, 3)
    until(lambda: "Suspended" in conditions(second))
    assert not pods(second), "a whole node is free, and the second job must not take it"
    stop(first)
    finish(first)
    running_on(second, 3)
    stop(second)
    finish(second)


def test_a_job_that_fits_under_one_leaf_is_placed_there(name):
    leaves = {"gpu01": "odd", "gpu02": "even", "gpu03": "odd", "gpu04": "even"}
    nodes = json.loads(run("kubectl", "get", "nodes", *leaves, "--output=json").stdout)["items"]
    before = {node["metadata"]["name"]: node["metadata"]["labels"][LEAF] for node in nodes}

    def label(values):
        for node, leaf in values.items():
            run("kubectl", "label", "--overwrite", "node", node, f"{LEAF}={leaf}")

    try:
        label(leaves)
        submit_idle(name, nodes=2)
        assert running_on(name, 2) in ({"gpu01", "gpu03"}, {"gpu02", "gpu04"})
    finally:
        label(before)
