"""Which options an API server gets. tests/lab/test_overrides.py changes real ones."""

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
