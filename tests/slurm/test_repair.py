"""The repair service under Slurm. gpu02 is the one node under Kubernetes."""

import shlex

import pytest
from lab_tools import lab, on, until
from repair_cases import Cases
from repair_tools import told
from slurm_tools import LOGIN, VISION, account, finished, queue

pytestmark = pytest.mark.full
TRAIN = """
import os, time, torch
model = torch.nn.Linear(1, 1)
step, weights = torch.load("checkpoint.pt") if os.path.exists("checkpoint.pt") else (0, model.state_dict())
model.load_state_dict(weights)
print("from step", step, flush=True)
while not os.path.exists("stop"):
    points, step = torch.randn(16, 1), step + 1
    (model(points) - 3 * points).square().mean().backward()
    torch.optim.SGD(model.parameters(), lr=0.1).step()
    model.zero_grad()
    torch.save((step, model.state_dict()), "next.pt")
    os.replace("next.pt", "checkpoint.pt")
    time.sleep(0.5)
print("slope", round(model.weight.item()))
"""


class TestUnderSlurm(Cases):
    def hold(self, node):
        job = VISION.running(f"--gpus=4 --nodelist={node}")

        def end():
            VISION.end(job)
            assert finished(job) == ["COMPLETED"]

        return end

    def is_under_test(self):
        return "ReservationName" in on(LOGIN, "scontrol show reservation")

    def test_a_job_that_loses_a_gpu_is_requeued_and_finishes_from_its_checkpoint(self, site):
        VISION(f"rm -f stop checkpoint.pt; echo {shlex.quote(TRAIN)} > steps.py")
        command = "apptainer exec /shared/rackwright-images/*pytorch*.sif python steps.py"
        job = VISION.submit(f"--mem=2G --gpus=4 --nodes=1 --output=steps.out --open-mode=append --wrap='{command}'")
        until(lambda: VISION("ls checkpoint.pt", check=False) == "checkpoint.pt", 180, 2)
        lab("break", "gpu-lost", node := queue(job, "NodeList"))
        outage = site.await_state(node, "healthy")
        assert outage["tried"] == ["reboot"]
        assert f"A GPU of {node} that this job held is gone" in VISION(f"scontrol show job {job}")
        until(lambda: VISION("grep -c 'from step' steps.out") == "2", 300, 2)
        VISION("touch stop")
        assert finished(job) == ["REQUEUED", "COMPLETED"], account(job)
        *_, resumed, learnt = VISION("grep '^from step\\|^slope' steps.out").splitlines()
        assert (int(resumed.split()[-1]) > 0, learnt, told()) == (True, "slope 3", set())
