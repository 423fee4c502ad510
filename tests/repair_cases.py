"""What the repair service must do under either scheduler. A subclass says how its users run jobs."""

import json
import time

import pytest
from lab_tools import MANAGEMENT, WORKERS, converge, lab, on, until
from repair_tools import TAGS, boot_id, repairing, sql, told

from rackwright.plan import make_plan, repair
from rackwright.site import load_site

_COUNT_BOOTS = """
printf '[Service]\\nExecStart=sh -c "echo boot >>/var/tmp/boots; sync"\\n[Install]\\nWantedBy=basic.target\\n' \
    >/etc/systemd/system/count-boots.service
systemctl enable count-boots; : >/var/tmp/boots; sync
"""


class Cases:
    def hold(self, node):
        """Start a job on all of a node's GPUs. Return what ends it, and asserts that it had run undisturbed."""
        raise NotImplementedError

    def is_under_test(self):
        raise NotImplementedError

    @pytest.fixture(scope="class")
    @classmethod
    def repaired(cls, tmp_path_factory):
        with repairing(tmp_path_factory.mktemp("repair") / "site") as site:
            yield site

    @pytest.fixture
    def site(self, repaired, mended):
        repaired.begin_anew()
        return repaired

    def test_a_second_converge_changes_nothing(self, repaired):
        assert converge(f"{TAGS},base", site=repaired.folder).changed == {}

    def test_a_reset_waits_for_the_job_and_the_node_returns_with_no_person(self, site):
        end, before = self.hold("gpu03"), boot_id("gpu03")
        lab("break", "gpu-ecc", "gpu03")
        site.await_state("gpu03", "draining")
        time.sleep(20)
        assert (site.states(), site.outages("gpu03")[0]["tried"]) == ({"gpu03": "draining"}, [])
        end()
        outage = site.await_state("gpu03", "healthy")
        assert (outage["codes"], outage["tried"]) == (["gpu.ecc"], ["gpu-reset"])
        assert outage["note"] == "it has passed validation"
        assert (boot_id("gpu03"), told()) == (before, set())
        self.hold("gpu03")()

    def test_a_lasting_fault_ends_with_the_node_out_one_alert_and_the_vendors_page(self, site, tmp_path):
        lab("break", "gpu-ecc-lasting", "gpu04")
        outage = site.await_state("gpu04", "waiting for a person", 1800)
        assert (outage["tried"], list(site.states())) == (["gpu-reset", "reboot", "power-cycle"], ["gpu04"])
        until(told, 120, 3)
        time.sleep(45)
        assert told() == {("NodeNeedsPerson", "gpu04")}
        assert "rackwright claim" in site.status()["out"]["gpu04"]["to_do"]
        site.command("claim", "SITE", "gpu04", "--to", tmp_path)
        (serial,) = outage["serials"]
        assert serial in on("gpu04", "nvidia-smi -q -x").split("<gpu ")[2]
        assert serial in (tmp_path / "claim.html").read_text()

    def test_a_node_that_stops_answering_is_started_through_its_bmc(self, site):
        lab("power", "gpu04", "off")
        outage = site.await_state("gpu04", "healthy", 1200)
        assert ("host.unreachable" in outage["codes"], outage["tried"][-1]) == (True, "power-cycle")
        assert (outage["note"], told()) == ("it has passed validation", set())

    def test_the_same_fault_on_every_node_takes_out_no_more_than_the_budget(self, site):
        before = list(map(boot_id, WORKERS))
        for node in WORKERS:
            lab("break", "gpu-xid", node)
        until(told, 240, 3)
        time.sleep(75)
        assert told() == {("RepairStopped", "Repair")}
        assert len(site.states()) == repair.budget(make_plan(load_site(site.folder))) < len(WORKERS)
        assert "gpu.xid on many nodes" in site.status()["troubles"][0]
        lab("mend")
        until(lambda: not site.states(), 900, 10)
        assert list(map(boot_id, WORKERS)) == before

    def test_a_persons_drain_and_a_pause_are_respected(self, site):
        site.play("drain", drain_nodes="gpu01,gpu02", drain_reason="a fan is loud")
        site.command("repair", "pause", "SITE", "--reason", "the electrician is here")
        for node in ("gpu01", "gpu03"):
            lab("break", "gpu-ecc", node)
        site.await_state("gpu03", "quarantined")
        time.sleep(15)
        shown = site.command("status", "SITE", check=False)
        assert ("a fan is loud" in shown, "the electrician is here" in shown) == (True, True)
        assert site.states() == {"gpu01": "drained", "gpu02": "drained", "gpu03": "quarantined"}
        site.command("repair", "resume", "SITE")
        site.await_state("gpu03", "healthy")
        assert (site.states(), site.outages("gpu01")) == ({"gpu01": "drained", "gpu02": "drained"}, [])
        lab("mend")
        site.play("resume", resume_nodes="gpu01,gpu02")
        until(lambda: not site.states(), 600, 5)

    def test_an_idle_node_is_tested_and_gives_way_to_a_job(self, repaired, mended):
        repaired.begin_anew(untested=["gpu03", "gpu04"])
        until(self.is_under_test, 400, 1)
        began = time.monotonic()
        end = self.hold("gpu03")
        print(f"the job ran after {time.monotonic() - began:.0f} s")
        assert repaired.status()["repair"]["untested"] == ["gpu03", "gpu04"]
        end()
        repaired.begin_anew(untested=["gpu03", "gpu04"])
        until(lambda: not repaired.status()["repair"]["untested"], 900, 10)
        assert (repaired.states(), told()) == ({}, set())

    def test_the_active_node_may_lose_power_at_each_state_and_no_remedy_is_repeated(self, site):
        """Where there is no other management node, it goes on when this one is back."""

        def cut_power_at(state, *tried):
            def has_come():
                record = json.loads(sql("SELECT record FROM nodes WHERE name = 'gpu04'"))
                return (record.get("state"), record.get("tried", [])) == (state, list(tried))

            active = json.loads(sql("SELECT value FROM notes WHERE key = 'active'"))
            until(has_come, 900, 0.2)
            lab("power", active, "off")
            if len(MANAGEMENT) > 1:
                until(lambda: (site.status()["repair"] or {}).get("active") not in (None, active), 300, 3)
            lab("power", active, "on")
            began = time.time()
            until(lambda: site.has_looked_since(began), 400, 3)

        on("gpu04", _COUNT_BOOTS)
        end = self.hold("gpu04")
        site.command("repair", "pause", "SITE")
        lab("break", "gpu-ecc-lasting", "gpu04")
        cut_power_at("quarantined")
        site.command("repair", "resume", "SITE")
        cut_power_at("draining")
        end()
        cut_power_at("validating", "gpu-reset")
        cut_power_at("repairing", "gpu-reset", "reboot", "power-cycle")
        cut_power_at("waiting for a person", "gpu-reset", "reboot", "power-cycle")
        (outage,) = site.outages("gpu04")
        assert (outage["state"], on("gpu04", "wc -l </var/tmp/boots")) == ("waiting for a person", "2")
        assert "no remedy is left" in outage["note"]
