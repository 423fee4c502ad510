"""What is shipped to nodes is whole, and runs with only the standard library."""

import json
import re
import subprocess
import sys

import pytest
from sites import ROOT

from rackwright.adapters.remote import PROBES, probe_command
from rackwright.base import node_code

TASKS = "".join(path.read_text() for path in ROOT.glob("roles/*/tasks/*.yml"))
SERVICES = re.findall(r"'rackwright.cluster.node_code', \S+,\s+'([^']+)'", TASKS)
IN_PODS = ("train", "gpu_compute")  # They need PyTorch.
EVERY_PROBE = [
    f"rackwright.node.probes.{path.stem}" for path in sorted(PROBES.glob("[a-z]*.py")) if path.stem not in IN_PODS
]


def test_each_role_starts_the_module_that_it_ships():
    units = "".join(path.read_text() for path in ROOT.glob("roles/*/templates/*"))
    assert len(SERVICES) == TASKS.count("rackwright.cluster.node_code") > 0
    assert sorted(SERVICES) == sorted(re.findall(r"(?:python3 -BS? -m|^from) (\S+)", units, re.MULTILINE))


@pytest.mark.parametrize("module", SERVICES + EVERY_PROBE)
def test_all_that_is_shipped_imports_with_no_site_packages(tmp_path, module):
    files = node_code.files(module)
    for path, text in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    names = [path[:-3].replace("/", ".").removesuffix(".__init__") for path in files if path.endswith(".py")]
    assert module in names
    subprocess.run([sys.executable, "-BESc", f"import {', '.join(names)}"], cwd=tmp_path, check=True)


def test_an_import_inside_a_function_and_a_modules_data_go_along():
    shipped = node_code.files("rackwright.node.watchers.watch")
    assert "ansible_collections/rackwright/cluster/plugins/module_utils/hcas.py" in shipped
    assert "rackwright/node/readers/xid_catalogue.json" in shipped


def test_an_unknown_module_is_refused():
    with pytest.raises(ValueError, match=r"no module rackwright\.node\.nothing"):
        node_code.files("rackwright.node.nothing")


def test_a_probe_runs_from_memory_with_its_arguments_and_helpers(tmp_path):
    _, *words = probe_command("gpus", {"diag_level": 2})
    output = subprocess.check_output([sys.executable, "-S", *words], cwd=tmp_path, env={"PATH": ""})
    assert json.loads(output) == {"status": None, "text": "dcgmi is not installed", "level": 2}
    assert list(tmp_path.iterdir()) == []
