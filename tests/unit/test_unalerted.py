"""`check` tells a site that nobody would hear of a fault."""

import pytest
from sites import cli_json, write_site

from rackwright.site import load_site


@pytest.mark.parametrize(
    ("variables", "says"),
    [
        ("", "nobody is alerted. Set prometheus_receiver"),
        ("# prometheus_receiver:\nprometheus_receiver: {}\n", "nobody is alerted. Set prometheus_receiver"),
        ("prometheus_receiver:\n  # email_configs: [{to: ops@example.com}]\n", "nobody is alerted. Set"),
        ("prometheus_receiver: {name: ops}\n", "nobody is alerted. Set"),
        ("prometheus_receiver: {email_configs: []}\n", "nobody is alerted. Set"),
        ("prometheus_receiver: {email_configs: [{to: ops@example.com}\n", "nobody is alerted. Set"),
        ("$ANSIBLE_VAULT;1.1;AES256\n3131\n", "unless an encrypted file names a receiver"),
        ("prometheus_receiver:\n  email_configs: [{to: ops@example.com}]\n", None),
    ],
)
def test_a_new_site_has_monitoring_and_is_told_to_name_a_receiver(tmp_path, capsys, variables, says):
    cli_json(capsys, "init", tmp_path)
    assert load_site(tmp_path).cluster.layers.monitoring == "managed"
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/layer_monitoring.yml").write_text(variables)
    (tmp_path / "group_vars/layer_monitorng.yml").write_text("prometheus_receiver: {webhook_configs: [{url: a}]}")
    status, answer = cli_json(capsys, "check", tmp_path)
    misspelt, *others = answer["warnings"]
    assert "no group 'layer_monitorng'" in misspelt
    assert (status, [says in text for text in others]) == (0, [True] if says else [])


def test_a_site_without_monitoring_is_told_so(tmp_path, capsys):
    status, answer = cli_json(capsys, "check", write_site(tmp_path))
    assert (status, "monitoring is off" in answer["warnings"][0]) == (0, True)
