"""Whose data a PostgreSQL cluster starts from. The lab tests the failover."""

from types import SimpleNamespace

import pytest
from ansible.errors import AnsibleFilterError
from ansible_collections.rackwright.cluster.plugins.filter import patroni
from ansible_collections.rackwright.cluster.plugins.module_utils.node import Work
from ansible_collections.rackwright.cluster.plugins.modules import patroni as module

MEMBERS = ["a", "b", "c"]
FLAGS = ("has_databases", "adopted", "standby", "in_etcd")


def first_primary(**servers):
    found = {
        name: {"installed": True, "version": "17", **{flag: flag in flags for flag in FLAGS}}
        for name, flags in servers.items()
    }
    return patroni.first_primary(found, MEMBERS, "a")


@pytest.mark.parametrize(
    ("servers", "chosen"),
    [
        ({"a": "", "b": "", "c": ""}, "a"),
        ({"a": "", "b": "has_databases", "c": ""}, "b"),
        ({"a": "has_databases", "b": "has_databases", "c": ""}, "a"),
        ({"a": "", "b": "", "c": "has_databases adopted standby"}, "c"),
        ({"a": "has_databases adopted standby", "b": "has_databases adopted", "c": ""}, "b"),
        ({"a": "", "b": "has_databases adopted in_etcd", "c": ""}, ""),
        ({"a": "", "b": ""}, ""),
    ],
)
def test_a_cluster_is_founded_on_the_newest_data_and_only_if_no_other_can_exist(servers, chosen):
    assert first_primary(**servers) == chosen


def test_two_standbys_are_not_guessed_between():
    with pytest.raises(AnsibleFilterError, match="on a and c, and it is not known which is newest"):
        first_primary(a="has_databases adopted standby", b="", c="has_databases adopted standby")


def test_different_major_versions_are_refused():
    found = {"a": {"installed": True, "version": "16"}, "b": {"installed": True, "version": "17"}}
    with pytest.raises(AnsibleFilterError, match="a has 16, b has 17"):
        patroni.first_primary(found, MEMBERS, "a")


def test_settings_that_meet_a_conflict_are_sent_again(monkeypatch):
    sent = []

    def call(url, body=None, method=None):
        if body:
            sent.append(body)
            if len(sent) == 1:
                raise OSError(f"{url} refused: Error code: 409")
        return {}

    monkeypatch.setattr(module.database, "MEMBER", SimpleNamespace(call=call))
    monkeypatch.setattr("time.sleep", lambda _: None)
    module.settings({"url": "https://a", "members": 3}, Work(check_mode=False))
    assert sent == [module.failover_settings(3)] * 2
