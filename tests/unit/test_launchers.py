"""What the launchers do when something fails. The suites `discover` and `launchers` run them on real schedulers."""

from types import SimpleNamespace

import pytest
from sites import SMALL, plan_of

from rackwright.adapters.launcher.mixed import Mixed
from rackwright.adapters.launcher.slurm import Slurm
from rackwright.adapters.launcher.ssh import Ssh
from rackwright.base.errors import RackwrightError
from rackwright.node.probes import containers

NODES = ["gpu01", "gpu02", "gpu03"]
LOST = {"error": "no route", "code": "host.unreachable"}


class Nodes:
    """A stand-in for the probes. ``answers`` has what differs from a sound node's, by action and node."""

    def __init__(self, runtime="apptainer", **answers):
        self.runtime, self.answers, self.asked = runtime, answers, []

    def probe(self, host, _name, _limit_s, action, **arguments):
        self.asked.append((action, host, arguments))
        sound = {"runtime": self.runtime, "pad": f"{NODES.index(host) + 1:x}" * 64}
        sound["outputs"] = {place: f"ran {command}" for place, command in arguments.get("commands", {}).items()}
        return self.answers.get(action, {}).get(host, sound)

    def got(self, action):
        return {host: arguments for name, host, arguments in self.asked if name == action}


def launcher(tmp_path, nodes, validation="{}"):
    return Ssh(plan_of(tmp_path, f"{SMALL}validation: {validation}\n"), nodes, lambda _: {})


@pytest.mark.parametrize(
    ("runtime", "validation", "pulls", "used"),
    [
        ("apptainer", "{}", 1, "apptainer"),
        ("docker", "{}", 3, "docker"),
        ("apptainer", "{image_file: /shared/mine.sif}", 0, "apptainer"),
        ("docker", "{path: [/opt/bin]}", 0, None),
        (None, "{}", 0, None),
    ],
)
def test_an_image_is_fetched_only_where_it_is_needed(tmp_path, runtime, validation, pulls, used):
    nodes = Nodes(runtime)
    assert launcher(tmp_path, nodes, validation).start(NODES) == {}
    assert (len(nodes.got("pull")), [each["runtime"] for each in nodes.got("start").values()]) == (pulls, [used] * 3)


def test_all_nodes_get_one_token_and_no_argument_shows_it(tmp_path):
    launcher(tmp_path, nodes := Nodes()).start(NODES)
    (token,) = {int(nodes.got("start")[h]["masked_token"], 16) ^ int(str(n) * 64, 16) for n, h in enumerate(NODES, 1)}
    assert f"{token:x}" not in str(nodes.asked)


def test_a_failed_fetch_is_the_failure_of_every_node_that_shares_the_file(tmp_path):
    ssh = launcher(tmp_path, nodes := Nodes(pull={"gpu01": {"error": "No space left on device"}}))
    failures = ssh.start(NODES)
    assert (list(failures), ssh.addresses, nodes.got("start")) == (NODES, {}, {})
    assert failures["gpu03"].endswith("No space left on device")


def test_nodes_that_do_not_start_are_left_out_and_still_cleaned(tmp_path):
    nodes = Nodes(None, start={"gpu01": {"error": "did not start"}, "gpu02": {"lacks": ["python", "torch"]}})
    ssh = launcher(tmp_path, nodes)
    assert (ssh.start(NODES), list(ssh.addresses), list(ssh.lacking)) == (
        {"gpu01": "did not start"},
        ["gpu03"],
        ["gpu02"],
    )
    ssh.stop()
    assert sorted(nodes.got("stop")) == NODES


def test_another_node_hands_out_the_commands_when_the_first_is_lost(tmp_path):
    ssh = launcher(tmp_path, Nodes(run={"gpu01": LOST}))
    ssh.start(NODES)
    assert ssh.run({"gpu01": "a", "gpu02": "b"}) == {"gpu01": "ran a", "gpu02": "ran b"}
    ssh = launcher(tmp_path, Nodes(run=dict.fromkeys(NODES, LOST)))
    ssh.start(NODES)
    with pytest.raises(RackwrightError, match="no route"):
        ssh.run({"gpu01": "a"})


@pytest.mark.parametrize(
    ("answer", "loaded"),
    [({"taken": {"gpu02": "a job came first"}}, ["gpu01", "gpu03"]), ({"error": "it is down"}, [])],
)
def test_nothing_starts_on_a_node_that_slurm_has_not_given(tmp_path, answer, loaded):
    plan, nodes, actions = plan_of(tmp_path, f"{SMALL}validation: {{launcher: ssh}}\n"), Nodes(), []
    controllers = SimpleNamespace(ask=lambda _probe, action, *_, **__: actions.append(action) or answer)
    mixed = Mixed(plan, {"ssh": Slurm(plan, nodes, lambda _: {}, lambda: controllers)})
    failures = mixed.start(NODES)
    assert (sorted(nodes.got("prepare")), sorted([*failures, *loaded])) == (loaded, NODES)
    mixed.stop()
    assert actions == ["reserve", "release"]


@pytest.mark.parametrize("runtime", [None, "apptainer", "singularity", "docker"])
def test_no_variable_is_on_a_command_line(runtime):
    words, variables = containers.invocation(runtime, "image", {"TOKEN": "sesame"})
    assert ("sesame" in " ".join(words), "sesame" in variables.values()) == (False, True)
