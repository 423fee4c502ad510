"""The root as the collection rackwright.cluster: its manual pages, and its use from another project."""

import importlib
import json
import os
import subprocess

import pytest
import yaml
from sites import ROOT

from rackwright.cli import role_pages

PLUGINS = "ansible_collections.rackwright.cluster.plugins"
MODULES = sorted(path.stem for path in ROOT.glob("plugins/modules/*.py"))
ROLES = sorted((ROOT / "roles").iterdir())
PLAY = """
- hosts: localhost
  gather_facts: false
  roles:
    - role: rackwright.cluster.site_ca
      vars: {site_ca_certificate: a certificate, site_ca_packages: []}
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Run a command in a project that has installed the collection, and cannot find the checkout's."""
    folder = tmp_path_factory.mktemp("project")
    (folder / "ansible.cfg").write_text("[defaults]\ncollections_path = installed\n")
    (folder / "lib").mkdir()
    (folder / "lib/rackwright").symlink_to(ROOT / "src/rackwright")
    env = {key: value for key, value in os.environ.items() if not key.startswith("ANSIBLE_")}

    def run(*command):
        done = subprocess.run(
            command,
            cwd=folder,
            env=env | {"PYTHONPATH": str(folder / "lib")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert not done.returncode, done.stdout + done.stderr
        return done.stdout

    run("ansible-galaxy", "collection", "install", "--no-deps", "--force", ROOT)
    run.folder = folder
    return run


def test_a_role_runs_from_another_project_and_shows_its_commands(project):
    (project.folder / "play.yml").write_text(PLAY)
    said = project("ansible-playbook", "play.yml", "--check", "--diff", "-vvv")
    assert "+a certificate" in said
    assert f"{project.folder}/installed/ansible_collections/rackwright/cluster/plugins/modules/config.py" in said
    assert '"commands": [' in said


def test_the_collection_holds_no_site(project):
    installed = project.folder / "installed/ansible_collections/rackwright/cluster"
    assert [path.name for path in installed.rglob("*") if path.name in ("cluster.yml", "secrets.yml", "src")] == []


def test_ansible_doc_shows_every_plugin_with_examples(project):
    pages = json.loads(project("ansible-doc", "--metadata-dump", "rackwright.cluster"))["all"]
    filters = [
        name
        for path in ROOT.glob("plugins/filter/*.py")
        for name in importlib.import_module(f"{PLUGINS}.filter.{path.stem}").FilterModule().filters()
    ]
    names = {"module": {*MODULES, *(path.stem for path in ROOT.glob("plugins/action/*.py"))}, "filter": filters}
    names |= {kind: [p.stem for p in ROOT.glob(f"plugins/{kind}/*.py")] for kind in ("lookup", "inventory", "vars")}
    for kind, plugins in names.items():
        for name in plugins:
            assert f"rackwright.cluster.{name}" in pages[kind][f"rackwright.cluster.{name}"]["examples"], name
    assert len(pages["role"]) == len(ROLES)


@pytest.mark.parametrize("name", MODULES)
def test_a_modules_page_and_example_agree_with_its_arguments(name):
    page = importlib.import_module(f"{PLUGINS}.modules.{name}")
    is_action = (ROOT / f"plugins/action/{name}.py").exists()
    arguments = getattr(importlib.import_module(f"{PLUGINS}.action.{name}") if is_action else page, "ARGUMENTS", {})

    def facts(options):
        return {
            key: (option["type"], bool(option.get("required")), sorted(option.get("choices", ())))
            for key, option in options.items()
        }

    documented = yaml.safe_load(page.DOCUMENTATION)
    options = documented.get("options", {})
    for fragment in documented.get("extends_documentation_fragment", ()):
        shared = importlib.import_module(f"{PLUGINS}.doc_fragments.{fragment.rpartition('.')[2]}")
        options |= yaml.safe_load(shared.ModuleDocFragment.DOCUMENTATION)["options"]
    assert facts(options) == facts(arguments)
    for task in yaml.safe_load(page.EXAMPLES):
        required = {key for key, option in arguments.items() if option.get("required")}
        assert required <= set(task[f"rackwright.cluster.{name}"] or ()) <= set(arguments)


@pytest.mark.parametrize("role", ROLES, ids=lambda path: path.name)
def test_each_roles_readme_is_current(role):
    assert (role / "README.md").read_text() == role_pages.page(role), "run python -m rackwright.cli.role_pages"
