"""These tests run under `rackwright lab exec`, on lab-slurm, and leave it converged. All of them are slow."""

import pytest
from lab_tools import lab, on, require_lab, until
from slurm_tools import LOGIN, drained

from rackwright.lab import home


@pytest.fixture(scope="session", autouse=True)
def _inside_the_lab():
    require_lab(home.CONTAINERS)
    assert home.plan().has_own_slurm, f"run `rackwright lab up --site {home.SLURM}`"


@pytest.fixture(autouse=True)
def _empty_queue():
    yield
    on(LOGIN, "squeue --noheader --format=%A | xargs --no-run-if-empty scancel")
    until(lambda: not on(LOGIN, "squeue --noheader"), 120, 1)


@pytest.fixture
def mended():
    yield
    lab("mend")
    if held := drained():
        on(LOGIN, f"scontrol update NodeName={','.join(held)} State=RESUME")


@pytest.fixture
def drain_has_waited(tmp_path, monkeypatch):
    """Says whether a playbook has ended a try of its drain with a job still running."""
    (log := tmp_path / "ansible.log").touch()
    monkeypatch.setenv("ANSIBLE_LOG_PATH", str(log))
    return lambda scheduler: f"]: Have {scheduler} nodes" in log.read_text()
