"""Rules that hold for the whole project."""

import re
import subprocess
import sys

import pytest
import yaml
from sites import ROOT

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.codes import manual_page
from rackwright.base import node_code
from rackwright.cli import reference
from rackwright.lab.faults import FAULTS, MACHINE_FAULTS, OPTIONAL_FAULTS, SLURM_FAULTS
from rackwright.site.layers import LAYERS

ROLES = sorted((ROOT / "roles").iterdir())


def test_what_runs_on_nodes_needs_only_the_standard_library():
    """import-linter holds the imports among our own packages, and this the others."""
    elsewhere = {
        ROOT / "plugins/modules/mlnxos.py",
        *(ROOT / f"src/rackwright/node/probes/{name}.py" for name in ("train", "gpu_compute")),
    }
    for pattern in ("plugins/module*/*.py", "src/rackwright/node/**/*.py", "src/rackwright/base/*.py"):
        ours = (
            "ansible_collections.rackwright.",
            "rackwright." if pattern.startswith("src") else "ansible.module_utils",
        )
        for path in set(ROOT.glob(pattern)) - elsewhere:
            names = node_code.imports(path.read_text(), "ansible_collections.rackwright.cluster.plugins.modules")
            assert {name.split(".")[0] for name in names if not name.startswith(ours)} <= sys.stdlib_module_names, path


@pytest.mark.parametrize("role", ROLES, ids=lambda path: path.name)
def test_argument_specs_agree_with_the_defaults(role):
    entries = yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"].values()
    options = {name: option for entry in entries for name, option in entry["options"].items()}
    file = role / "defaults/main.yml"
    for name, default in (yaml.safe_load(file.read_text()) if file.exists() else {}).items():
        assert options[name].get("default", default) == default


def test_roles_keep_logic_out_of_the_shell_and_ignore_no_error():
    tasks = [task for role in ROLES for file in role.glob("tasks/*.yml") for task in yaml.safe_load(file.read_text())]
    shell = [task for task in tasks if any(key.split(".")[-1] in ("shell", "command", "raw") for key in task)]
    assert len(shell) < len(tasks) / 10
    assert not [task for task in tasks if "ignore_errors" in task]


def test_every_layer_has_a_fault_and_site_yml_runs_them_in_order():
    assert {
        fault.layer
        for fault in (*FAULTS.values(), *MACHINE_FAULTS.values(), *SLURM_FAULTS.values(), *OPTIONAL_FAULTS.values())
    } == set(LAYERS)
    plays = re.findall(r"layers/(\w+)", (ROOT / "site.yml").read_text())
    assert [name for name in plays if name != "users"] == [name for name in LAYERS if name != "bmc"]


def test_the_suite_runs_every_check():
    suite = "".join(path.read_text() for path in ROOT.glob("validation/test_*.py"))
    assert sorted(re.findall(r'mark\.check\("(.+)"\)', suite)) == sorted(CHECKS)


def test_the_page_of_fault_codes_is_current():
    assert (ROOT / "docs/fault-codes.md").read_text().strip() == manual_page()


def test_the_reference_is_current():
    assert (ROOT / "docs/reference.md").read_text().strip() == reference.page()


def test_every_link_in_the_manual_leads_somewhere():
    def anchors(text):
        headings = re.findall(r"^#+ (.+)", text, re.MULTILINE)
        return {
            *re.findall(r'id="(.+?)"', text),
            *(re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings),
        }

    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (path or page.name)
            assert anchor in anchors(target.read_text()) if anchor else target.is_file(), (page.name, path, anchor)
    assert [page.name for page in ROOT.glob("docs/*.md") if page.name not in (ROOT / "README.md").read_text()] == []


def test_every_playbook_and_command_in_the_manual_exists():
    text = "".join(page.read_text() for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")))
    assert [name for name in re.findall(r"playbooks/[a-z_]+\.yml", text) if not (ROOT / name).exists()] == []
    known = tuple(re.findall(r"^\| `([a-z ]+?)(?: [A-Z-].*)?` ", reference.page(), re.MULTILINE))
    typed = re.findall(r"(?:^ *|`|scripts/)rackwright ([a-z]+ [a-z]*)", text, re.MULTILINE)
    assert len(typed) > 30
    assert [words for words in typed if not words.startswith(known)] == []


def test_every_message_that_the_manual_explains_is_one_that_the_code_has():
    files = [file for folder in ("src/rackwright", "plugins", "playbooks") for file in (ROOT / folder).rglob("*.*")]
    code = " ".join(file.read_text() for file in files if file.suffix in (".py", ".yml"))
    pages = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    tables = "".join(re.findall(r"^\| it says \|.*?\n\n", pages + "\n", re.MULTILINE | re.DOTALL))
    quoted = [part.strip() for text in re.findall(r"^\| `(.+?)` \|", tables, re.MULTILINE) for part in text.split("…")]
    assert len(quoted) > 50
    assert [part for part in quoted if part not in code] == []


def test_the_command_starts_with_only_the_packages_that_pip_installs_for_it():
    extras = "ansible apypie bcrypt boto3 botocore cryptography jwt netmiko pulumi pytest requests testinfra"
    script = f"import sys; sys.modules.update(dict.fromkeys({extras.split()})); import rackwright.cli.main"
    subprocess.run([sys.executable, "-c", script], check=True)
