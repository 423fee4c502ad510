"""Slurm on a kernel of its own: cgroup v2's device filter, and a limit on locked memory that can be lifted."""

import pytest
from lab_tools import LAB, converge, on, run, validate
from sites import lab_copy
from slurm_tools import User

pytestmark = pytest.mark.full
VISION = User("vision-dev", "mgmt01")
# Stand-ins for two GPUs. Their device files are /dev/full and /dev/random under other names, so they really open.
GPUS = """
test -e /dev/nvidia0 || { mknod --mode=666 /dev/nvidia0 c 1 7; mknod --mode=666 /dev/nvidia1 c 1 8; }
cat >/usr/local/bin/nvidia-smi <<'END'
#!/bin/sh
for n in 0 1; do echo "<gpu id=\\"00000000:00:1$n.0\\"><minor_number>$n</minor_number></gpu>"; done
END
chmod +x /usr/local/bin/nvidia-smi
"""


def with_slurm(site):
    gpus = {"count": 2, "model": "L40S", "architecture": "ada"}
    sizes = {"cpu_cores": 1, "cpu_sockets": 1, "cpu_threads": 1, "memory_gib": 2}
    site["profiles"]["worker"] = {"extend": "machine", "gpus": gpus, **sizes}
    site["groups"]["compute"]["profile"] = "worker"
    site["layers"]["gpu"] = "off"
    site["slurm"] = {"reserved_gib": 1}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = lab_copy(tmp_path_factory.mktemp("slurm") / "site", with_slurm, LAB)
    for node in ("compute01", "compute02"):
        on(node, GPUS)
    run("rackwright", "secrets", "init", site)
    converge("--tags=base,slurm", site=site)
    return site


@pytest.mark.parametrize("given", [0, 1, 2])
def test_a_job_cannot_open_a_device_that_it_was_not_given(site, given):
    script = "stat -fc %T /sys/fs/cgroup; for n in 0 1; do head -c1 /dev/nvidia$n 2>&1 >/dev/null && echo read; done; :"
    kind, *devices = VISION(f"srun {f'--gpus={given}' * bool(given)} sh -c '{script}'").splitlines()
    assert kind == "cgroup2fs"
    said = sorted(line.rpartition(": ")[2] for line in devices)
    assert said == ["Operation not permitted"] * (2 - given) + ["read"] * given


def test_a_job_may_lock_any_memory_and_gets_the_rails(site):
    locked, adapters = VISION("ulimit -l 64; srun sh -c 'ulimit -l; echo $NCCL_IB_HCA'").splitlines()
    assert (locked, adapters.count(",")) == ("unlimited", 1)


def test_validation_sees_the_same(site, tmp_path):
    status, report, findings = validate(tmp_path, "-kslurm or mount", site=site)
    assert (status, findings) == (0, set()), report["findings"]
    assert sum(result["status"] == "pass" and result["check"] == "slurm-job" for result in report["results"]) == 2
