"""Names in group_vars/ and host_vars/ that would have no effect."""

import pytest
from sites import put, write_site

from rackwright.plan.misspellings import unread
from rackwright.site import load_site


def warnings(folder, files):
    return list(unread(load_site(put(write_site(folder / "site"), files))))


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("group_vars/layer_kubernets.yml", "a: 1", "no group 'layer_kubernets'. Did you mean 'layer_kubernetes'?"),
        ("group_vars/all.yml.txt", "a: 1", "no group 'all.yml.txt'"),
        ("host_vars/GPU01/vars.yml", "a: 1", "no host 'GPU01'. Did you mean 'gpu01'?"),
        ("group_vars/all.yml", "base_time_server: []", "Did you mean 'base_time_servers'?"),
        ("host_vars/gpu01/more/a.yaml", "\ufeffScratch_Mount: /a\r\n", "Did you mean 'scratch_mount'?"),
    ],
)
def test_a_misspelling_is_named(tmp_path, name, text, said):
    (warning,) = warnings(tmp_path, {name: text})
    assert said in warning


def test_what_ansible_reads_and_a_sites_own_variables_get_no_warning(tmp_path):
    files = {
        "group_vars/all.yml": "base_time_servers: []\nour_licence_server: a\nbackup_keep: 3\nx: !vault |\n  1",
        "group_vars/all.yml~": "",
        "group_vars/.gitkeep": "",
        "group_vars/state_maintenance": "$ANSIBLE_VAULT;1.1;AES256\n6161",
        "host_vars/gpu01.json": '{"scratch_mount": "/a"}',
        "host_vars/localhost.yml": "",
    }
    assert warnings(tmp_path, files) == []
