def test_a_missing_mount_raises_its_alert(host):
    ask = "wget -qO- http://127.0.0.1:9090/api/v1/alerts | grep -q 'spare01 does not have /nowhere'"
    assert host.run("timeout 120 sh -c %s", f"until {ask}; do sleep 3; done").succeeded


def test_nothing_listens_beyond_loopback(host):
    for port in (9090, 9093, 9094, 9100):
        assert host.socket(f"tcp://127.0.0.1:{port}").is_listening
        assert not host.socket(f"tcp://0.0.0.0:{port}").is_listening
