"""The examples of docs/customizing.md, on real nodes."""

import re

import pytest
from lab_tools import converge, kubectl, on, until
from monitoring_tools import query
from sites import ROOT, lab_copy, put

pytestmark = pytest.mark.full
EXAMPLES = re.findall(r"```\w+\n(.*?)```", (ROOT / "docs/customizing.md").read_text(), re.DOTALL)
AUDIT, HOSTS = (next(text for text in EXAMPLES if word in text) for word in ("audit-log-path", "licence-server"))
MANIFEST = "/etc/kubernetes/manifests/kube-apiserver.yaml"
HOOK = """
- hosts: mgmt01
  become: true
  tags: [always]
  tasks:
    - shell: cp /etc/hosts /run/hosts.{name}
      args: {{creates: /run/hosts.{name}}}
"""


def site_with(folder, files):
    return put(lab_copy(folder / "site", lambda _: None), files)


def added(name, line):
    return {f"templates/{name}": f"{{% include '{name.replace('/', '/templates/')}' %}}\n{line}\n"}


def stored_config():
    return kubectl("get", "-nkube-system", "configmap/kubeadm-config", "-ojsonpath={.data.*}").stdout


def test_templates_add_lines_between_the_hooks(tmp_path):
    files = {
        "templates/base/hosts.j2": HOSTS,
        **{f"hooks/{name}.yml": HOOK.format(name=name) for name in ("pre", "post")},
    }
    files |= added("base/sudoers.j2", "%vision ALL=(root) NOPASSWD:/usr/bin/dmesg")
    files |= added("postgresql/pg_hba.conf.j2", "# Ours.\nhostssl mlflow reports 192.0.2.0/24 scram-sha-256")
    files |= added("prometheus/prometheus.yml.j2", "- job_name: own\n  static_configs: [{targets: [127.0.0.1:9090]}]")
    options = ("--tags=base,postgresql,monitoring", "--limit=mgmt01")
    try:
        converge(*options, site=site_with(tmp_path, files))
        assert on("mgmt01", "grep -l licence-server /etc/hosts /run/hosts.*").split() == [
            "/etc/hosts",
            "/run/hosts.post",
        ]
        assert "/usr/bin/dmesg" in on("mgmt01", "sudo --list --other-user=vision-dev")
        until(lambda: " reports " in on("mgmt01", "cat /etc/postgresql/*/main/pg_hba.conf"))
        until(lambda: query('up{job="own"}'))
    finally:
        on("mgmt01", "rm -f /run/hosts.pre /run/hosts.post")
        converge(*options)


def test_rules_that_sudo_cannot_read_are_refused(tmp_path):
    before = on("gpu01", "cat /etc/sudoers.d/*")
    site = site_with(tmp_path, added("base/sudoers.j2", "this is no rule"))
    assert converge("--tags=base", "--limit=gpu01", site=site, check=False).says("syntax error")
    assert on("gpu01", "cat /etc/sudoers.d/*") == before


def test_running_api_servers_get_an_audit_log_and_lose_it_again(tmp_path):
    options, before = ("--tags=kubernetes", "--limit=role_management"), on("mgmt02", f"cat {MANIFEST}")
    site = site_with(tmp_path, {"group_vars/layer_kubernetes.yml": AUDIT})
    try:
        converge(*options, site=site)
        for node in ("mgmt01", "mgmt02", "mgmt03"):
            assert '"kind":"Event"' in on(node, "head -1 /var/log/kubernetes/audit.log")
        assert "audit-log-path" in stored_config()
        assert converge(*options, site=site).changed == {}
    finally:
        converge(*options)
    assert (on("mgmt02", f"cat {MANIFEST}"), "audit" in stored_config()) == (before, False)


def test_an_option_that_stops_an_api_server_is_taken_back(tmp_path):
    before = on("mgmt03", f"cat {MANIFEST}")
    site = site_with(tmp_path, {"host_vars/mgmt03.yml": "kubernetes_api_server_args: {no-such-option: 1}"})
    refused = converge("--tags=kubernetes", "--limit=mgmt03", site=site, check=False)
    assert refused.says("has its old options back")
    assert refused.says("unknown flag: --no-such-option")
    assert (on("mgmt03", f"cat {MANIFEST}"), "no-such-option" in stored_config()) == (before, False)
    assert kubectl("--server=https://10.77.0.13:6443", "get", "--raw=/readyz").stdout == "ok"


def test_an_api_server_that_does_not_verify_the_kubelets_is_made_to():
    before = on("mgmt03", f"cat {MANIFEST}")
    on("mgmt03", f"grep -v kubelet-certificate-authority {MANIFEST} >/run/manifest; cat /run/manifest >{MANIFEST}")
    ready = "curl --fail --silent --insecure https://127.0.0.1:6443/readyz"
    until(lambda: on("mgmt03", f"pgrep -f 'kubelet-certificate-authorit[y]' || {ready}", check=False) == "ok", 240)
    assert converge("--tags=kubernetes", "--limit=mgmt03").changed == {"mgmt03": 1}
    assert on("mgmt03", f"cat {MANIFEST}") == before
