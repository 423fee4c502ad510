"""Which options an API server gets. tests/lab/test_overrides.py changes real ones."""

import os
from contextlib import nullcontext

import pytest
from ansible_collections.rackwright.cluster.plugins.module_utils.node import RefusalError
from ansible_collections.rackwright.cluster.plugins.modules import api_server_options
from ansible_collections.rackwright.cluster.plugins.modules.api_server_options import merged, wanted_lists

VERIFY = {"kubelet-certificate-authority": "/etc/kubernetes/pki/ca.crt"}
INITIAL = {"extraArgs": [{"name": "plugins", "value": "ours"}, {"name": "encryption", "value": "ours"}]}


def values(lists):
    return {entry["name"]: entry["value"] for entry in lists["extraArgs"]}


def test_values_are_spelt_as_the_api_server_reads_them():
    assert values(wanted_lists({"a": False, "b": 10, "c": "x y"}, [])) == VERIFY | {"a": "false", "b": "10", "c": "x y"}


def test_a_cluster_that_others_made_keeps_its_options_and_gets_none_of_our_initial_ones():
    stored, none = {"extraArgs": [{"name": "theirs", "value": "1"}]}, wanted_lists({}, [])
    assert values(merged(stored, none, none, INITIAL)) == VERIFY | {"theirs": "1"}


def test_what_is_no_longer_wanted_goes_or_gets_its_initial_value():
    none, own = wanted_lists({}, []), wanted_lists({"plugins": "own", "audit": "on"}, [{"name": "log"}])
    changed = merged(INITIAL, none, own, INITIAL)
    assert values(changed) == VERIFY | {"plugins": "own", "audit": "on", "encryption": "ours"}
    assert merged(changed, own, own, INITIAL) == changed
    back = merged(changed, own, none, INITIAL)
    assert (values(back), back["extraVolumes"]) == (VERIFY | values(INITIAL), [])


@pytest.mark.parametrize(
    ("log", "written", "running", "is_refused"),
    [("2.log", 200, [], True), ("1.log", 200, [], False), ("2.log", 50, [], False), ("2.log", 200, [7], False)],
    ids=["third exit", "second exit", "an earlier pod", "it runs now"],
)
def test_only_a_new_api_server_that_keeps_exiting_is_refused(tmp_path, monkeypatch, log, written, running, is_refused):
    file = tmp_path / "kube-system_kube-apiserver-a_1/kube-apiserver" / log
    file.parent.mkdir(parents=True)
    file.write_text("starting\nunknown flag\n")
    os.utime(file, (written, written))
    monkeypatch.setattr(api_server_options, "POD_LOGS", tmp_path)
    monkeypatch.setattr(api_server_options, "processes", lambda _: running)
    with pytest.raises(RefusalError, match="last said: unknown flag") if is_refused else nullcontext():
        api_server_options.refuse_crash_loop(since=100)
