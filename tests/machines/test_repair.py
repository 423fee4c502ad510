"""The repair service, on a node whose own kernel has stopped."""

import time

import pytest
from lab_tools import LAB, converge, on, run, until
from repair_tools import Site, boot_id
from sites import lab_copy
from slurm_tools import User

pytestmark = pytest.mark.full
NODE = "compute01"
PANIC = "sysctl kernel.panic=0; sync; systemd-run --on-active=3 sh -c 'echo c >/proc/sysrq-trigger'"


def with_repair(site):
    site["profiles"]["machine"] |= {"cpu_cores": 1, "cpu_sockets": 1, "cpu_threads": 1, "memory_gib": 2}
    site["layers"] |= {"monitoring": "managed", "repair": "managed"}
    site |= {"slurm": {"reserved_gib": 1}, "repair": {"test_idle_nodes": False}}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = lab_copy(tmp_path_factory.mktemp("repair") / "site", with_repair, LAB)
    run("rackwright", "secrets", "init", folder)
    converge("--tags=base,postgresql,slurm,monitoring,repair", site=folder)
    site, began = Site(folder), time.time()
    until(lambda: site.has_looked_since(began), 600, 10)
    return site


def test_a_hung_kernel_is_power_cycled_through_its_bmc(site):
    before = boot_id(NODE)
    on(NODE, PANIC)
    outage = site.await_state(NODE, "healthy", 2400)
    assert ("host.unreachable" in outage["codes"], outage["tried"][-1]) == (True, "power-cycle")
    assert (outage["note"], boot_id(NODE) != before) == ("it has passed validation", True)
    assert User("vision-dev", "mgmt01")(f"srun --nodelist={NODE} hostname --short") == NODE
