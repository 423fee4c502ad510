"""The repair service under Kubernetes."""

import json
import shlex
import sys
import uuid

import pytest
import training_tools as training
from lab_tools import kubectl, lab, on, run
from repair_cases import Cases
from repair_tools import told
from training_tools import EXAMPLE

from rackwright.lab import home
from rackwright.plan.launchers import namespace

pytestmark = pytest.mark.full


class TestUnderKubernetes(Cases):
    @pytest.fixture(autouse=True)
    def _named(self, name):
        self.name = name

    def hold(self, node):
        job = f"{self.name}-{uuid.uuid4().hex[:3]}"
        training.submit_idle(job, nodes=1, restarts=0, nodeSelector={"kubernetes.io/hostname": node})
        assert training.running_on(job, 1) == {node}

        def end():
            training.stop(job)
            training.finish(job)
            assert len(training.pods(job)) == 1

        return end

    def is_under_test(self):
        selector = "--field-selector=status.phase=Running,spec.nodeName=gpu03"
        return json.loads(kubectl("get", "pods", f"-n{namespace(home.plan())}", selector, "-ojson").stdout)["items"]

    def test_a_job_that_loses_a_gpu_is_requeued_and_finishes_from_its_checkpoint(self, site, name):
        data = run(sys.executable, EXAMPLE / "make_data.py").stdout
        on("gpu01", f"printf %s {shlex.quote(data)} | install -m 644 /dev/stdin /shared/datasets/{name}.csv")
        code = (f"--set-file=code.{file}\\.py={EXAMPLE / file}.py" for file in ("train", "publish", "serve"))
        options = [f"--data=/datasets/{name}.csv", "--epochs=1000000", f"--repository={name}"]
        training.submit(name, *code, command=["python", "/code/train.py", *options])
        node = max(training.running_on(name, 2))
        training.logged(name, r"epoch 10: .* on 2 ranks")
        lab("break", "gpu-lost", node)
        assert int(training.logged(name, r"resumed after epoch (\d+)")[1]) >= 10
        assert node not in training.running_on(name, 2)
        assert f"A GPU of {node} that this job held is gone" in training.member("get", "events")
        training.stop(name)
        training.finish(name)
        assert (site.await_state(node, "healthy")["tried"], told()) == (["reboot"], set())
