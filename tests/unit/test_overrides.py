"""A site's variables, templates and hooks, through the real ansible-playbook. No host is contacted."""

import json
import os
import re
import subprocess

import pytest
import yaml
from sites import ROOT, put, write_site

from rackwright.site import overrides

PLAYBOOKS = [ROOT / "site.yml", *ROOT.glob("playbooks/**/*.yml")]


def playbook(*arguments):
    env = {**os.environ, "ANSIBLE_CONFIG": str(ROOT / "ansible.cfg"), "ANSIBLE_NOCOLOR": "1"}
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    done = subprocess.run(["ansible-playbook", *arguments], env=env, **options)
    return done.returncode, done.stdout


def rendered(site, *templates):
    """Return each template's text on gpu01 and on gpu02, with the base role's variables."""
    texts = ", ".join(f"lookup('rackwright.cluster.template', '{name}')" for name in templates)
    copy = {"content": f"{{{{ [{texts}] | to_json }}}}", "dest": f"{site.parent}/{{{{ inventory_hostname }}}}.json"}
    play = {
        "hosts": "gpu01,gpu02",
        "gather_facts": False,
        "roles": [{"role": "rackwright.cluster.base", "when": False}],
        "tasks": [{"copy": copy, "delegate_to": "localhost"}],
    }
    (site.parent / "show.yml").write_text(json.dumps([play]))
    status, said = playbook("-i", site, site.parent / "show.yml")
    return said if status else [json.loads((site.parent / f"gpu0{number}.json").read_text()) for number in (1, 2)]


@pytest.fixture
def site(tmp_path):
    return write_site(tmp_path / "site")


def keys(value):
    if isinstance(value, dict):
        yield from value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from keys(item)


def test_nothing_that_outranks_host_vars_sets_a_roles_variable():
    specs = [yaml.safe_load(file.read_text()) for file in ROOT.glob("roles/*/meta/argument_specs.yml")]
    options = {name for spec in specs for entry in spec["argument_specs"].values() for name in entry["options"]}
    in_playbooks = {key for file in PLAYBOOKS for key in keys(yaml.safe_load(file.read_text()))}
    in_roles = {key for file in ROOT.glob("roles/*/vars/*.yml") for key in yaml.safe_load(file.read_text())}
    assert options & (in_playbooks | in_roles) == set()
    assert set(yaml.safe_load((ROOT / "plugins/inventory/role_variables.yaml").read_text())) <= options


def test_every_template_is_rendered_so_that_a_site_can_replace_it():
    text = "".join(file.read_text() for file in ROOT.glob("roles/*/*/*") if file.is_file())
    assert set(re.findall(r"'rackwright.cluster.template', '(.+?)'", text)) == set(overrides.template_names())
    assert "ansible.builtin.template" not in text


def test_host_vars_and_templates_override_and_a_template_can_add(site):
    addition = "\ufeff{% include 'base/templates/hosts.j2' %}\r\n192.0.2.50 for-{{ inventory_hostname }}\r\n"
    put(site, {"host_vars/gpu02.yml": "base_hosts: [192.0.2.7 own]", "templates/base/hosts.j2": addition})
    put(site, {"templates/shared.j2": "{{ 6 * 7 }}", "files/motd": "", "hooks/roles/own/tasks/cluster.yml": ""})
    (site / "templates/postgresql").mkdir()
    put(site, {"templates/base/limits.conf.j2": "{% include 'shared.j2' %}", "templates/base/apt.conf.j2": "\r\n"})
    first, second = rendered(site, "base/hosts.j2", "base/limits.conf.j2", "base/apt.conf.j2")
    assert re.search(r" gpu04\b", first[0])
    assert first[0].endswith("\n192.0.2.50 for-gpu01\n")
    assert second[0].endswith("\n192.0.2.7 own\n192.0.2.50 for-gpu02\n")
    assert (first[1:], overrides.unused(site)) == (["42", ""], [])


def test_a_host_can_have_another_folder_of_templates_which_must_exist(site):
    put(site, {"host_vars/gpu02.yml": "rackwright_templates: '{{ rackwright_site }}/own'"})
    assert "/own, which is not the full path of a folder" in " ".join(rendered(site, "base/hosts.j2").split())
    put(site, {"own/base/hosts.j2": "own\n"})
    first, second = rendered(site, "base/hosts.j2")
    assert ("gpu04" in first[0], second) == (True, ["own\n"])


@pytest.mark.parametrize(("text", "cause"), [("{{ nothing }}", "'nothing' is undefined"), ("{% if %}", "Syntax error")])
def test_a_mistake_in_a_template_names_the_file(site, text, cause):
    put(site, {"templates/base/hosts.j2": text})
    said = rendered(site, "base/hosts.j2")
    assert f"{site}/templates/base/hosts.j2" in said
    assert cause in said


def test_misnamed_templates_and_hooks_are_named(site):
    put(site, dict.fromkeys(("templates/base/hosts.j2", "templates/base/.hosts.j2.swp", "hooks/post.yml"), ""))
    assert overrides.unused(site) == []
    put(site, dict.fromkeys(("templates/base/hosts", "hooks/pre-install.yaml", "Hooks/pre.yml"), ""))
    template, hook, folder = overrides.unused(site)
    assert (
        "templates/base/hosts replaces no role's template, and is not used. Did you mean 'base/hosts.j2'?" in template
    )
    assert "hooks/pre-install.yaml is not run" in hook
    assert "Hooks is not read" in folder


def test_hooks_run_inside_the_lock_and_around_the_layers(site):
    put(site, {f"hooks/{name}.yml": f"- {{name: own {name}, hosts: all, roles: [own]}}" for name in ("pre", "post")})
    put(site, {"hooks/roles/own/tasks/main.yml": "- debug:"})
    status, said = playbook("-i", site / "cluster.yml", "-i", site, ROOT / "site.yml", "--list-tasks")
    plays = re.findall(r"play #\d+ \(.*?\): (.+?)\t", said)
    assert (status, plays[:3], plays[-1]) == (0, ["The site's lock", "own pre", "Preflight"], "own post"), said


def test_a_hook_that_was_not_found_stops_the_run(site):
    put(site, {"hooks/pre.yml": "[]"})
    status, said = playbook("-i", site, ROOT / "playbooks/steps/no_hook.yml", "-erackwright_hook=pre")
    assert (status, "hooks/pre.yml was not run" in said) == (2, True)
