GET = "wget -qO- http://127.0.0.1:8780"


def test_it_serves_what_the_manifest_lists_and_nothing_else(host):
    assert host.service("rackwright-bundle").is_enabled
    assert host.check_output(f"{GET}/conda/noarch/a.conda") == "a program"
    host.check_output("echo private >/srv/rackwright-bundle/notes")
    assert host.run(f"{GET}/notes").rc == 8
