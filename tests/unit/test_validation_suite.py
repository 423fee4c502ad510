"""The operator's command, on saved evidence."""

import json
import os
import re
import subprocess
from xml.etree import ElementTree

import pytest
from evidence import SITE, healthy
from sites import ROOT, SHEET, SMALL, plan_of, write_site

from rackwright.acceptance import folder, levels
from rackwright.acceptance.checks import CHECKS

MARKUP = "<script>alert(1)</script>\x1b[2J"


def validate(site, *options):
    command = ["pytest", "validation/", "-q", "--site", str(site), *map(str, options)]
    whole_messages = {**os.environ, "CI": "true"}  # Elsewhere pytest cuts its summary to the terminal's width.
    return subprocess.run(command, cwd=ROOT, env=whole_messages, capture_output=True, text=True)


def validate_saved(tmp_path, change, *options):
    evidence = healthy(plan_of(tmp_path, SITE, SHEET))
    change(evidence)
    folder.save(tmp_path / "saved", evidence)
    done = validate(tmp_path, "--evidence", tmp_path / "saved", "--report-dir", tmp_path / "out", *options)
    return done, json.loads((tmp_path / "out/report.json").read_text())


def test_a_sound_cluster_is_accepted_with_its_pending_changes_listed(tmp_path):
    entry = {"action": "restart", "unit": "minio.service", "reason": "a file changed", "since": "today"}
    done, report = validate_saved(
        tmp_path, lambda evidence: evidence["facts/mgmt1"]["pending"].append(entry), "--level=quick"
    )
    assert (done.returncode, report["ok"], report["level"]) == (0, True, "quick")
    assert (report["verdict"], report["left_out"]) == ("accepted", [])
    assert "small is accepted at the level quick" in done.stdout
    probes = {probe for result in report["results"] for probe in CHECKS[result["check"]].probes}
    assert probes.isdisjoint(["rails", "bandwidth-data", "bandwidth-management", "shared-read", "s3-throughput"])
    assert "job-pods" not in probes
    assert "PENDING mgmt1: restart minio.service" in done.stdout


def test_all_four_outcomes_reach_every_report_and_markup_stays_text(tmp_path):
    def spoil(evidence):
        evidence["facts/gpu01"]["hostname"] = MARKUP
        evidence["facts/gpu02"] = {"error": "cannot be reached", "code": "host.unreachable"}

    done, report = validate_saved(tmp_path, spoil)
    assert done.returncode == 1
    assert "FAIL gpu01: calls itself" in done.stdout
    assert "ERROR gpu02: cannot be reached [host.unreachable]" in done.stdout
    assert "\x1b" not in done.stdout
    suite = ElementTree.parse(tmp_path / "out/junit.xml").find("testsuite")
    junit = [int(suite.get(key)) for key in ("failures", "errors", "skipped")]
    assert junit == [report["counts"][key] for key in ("fail", "error", "not_applicable")]
    assert all(junit)
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;script&gt;" in page
    assert not any(fetches in page for fetches in ("<script", "src=", "href=", "url("))


def test_a_run_in_which_nothing_passed_is_not_accepted(tmp_path):
    done, report = validate_saved(tmp_path, lambda _: None, "-k", "hardware and mgmt")
    assert (done.returncode, report["ok"], report["counts"]["not_applicable"]) == (1, False, 3)


def test_a_selection_is_partial_and_every_output_says_what_was_left_out(tmp_path):
    done, report = validate_saved(tmp_path, lambda evidence: evidence["manifest"].update(level="quick"), "-k", "clock")
    assert (done.returncode, report["ok"], report["verdict"], report["level"]) == (0, True, "partial", "quick")
    assert "accepted" not in done.stdout
    assert "small passed a PARTIAL validation at the level quick" in done.stdout
    for output in (done.stdout, *((tmp_path / "out" / name).read_text() for name in ("report.html", "junit.xml"))):
        assert re.search("(?i)partial", output)
        assert re.search("gpu-xids, .*: not selected", output)


def test_each_level_sets_the_length_of_the_load_and_the_depth_of_the_diagnosis(tmp_path):
    site = plan_of(tmp_path, SITE + "gpu: {diag_level: 2}").site
    clusters = [levels.adjusted(site, level).cluster for level in levels.LEVELS]
    assert [(each.validation.burn_in_hours, each.gpu.diag_level) for each in clusters] == [(None, 1), (None, 2), (4, 3)]


@pytest.mark.parametrize(("text", "level"), [(SITE, 1), (SMALL, 2), (SMALL + "gpu: {diag_level: 1}", 1)], ids="abc")
def test_dcgm_loads_the_gpus_where_no_job_will(tmp_path, text, level):
    assert levels.adjusted(plan_of(tmp_path, text).site, "standard").cluster.gpu.diag_level == level


def test_an_invalid_site_exits_2_and_leaves_no_older_verdict(tmp_path):
    (out := tmp_path / "out").mkdir()
    for name in ("report.json", "report.html", "junit.xml"):
        (out / name).write_text("accepted")
    done = validate(write_site(tmp_path, SITE + "rakcs: []"), "--report-dir", out)
    assert (done.returncode, list(out.iterdir())) == (2, [])
    assert "Did you mean 'racks'?" in done.stdout + done.stderr


@pytest.mark.parametrize(("options", "status"), [(["--level", "burnin"], 4), (["--levle=quick"], 4), ([], 2)])
def test_a_usage_error_or_missing_evidence_leaves_no_report(tmp_path, options, status):
    (out := tmp_path / "out").mkdir()
    for name in ("report.json", "report.html", "junit.xml"):
        (out / name).write_text("accepted")
    done = validate(write_site(tmp_path, SITE), *options, "--evidence", tmp_path / "absent", "--report-dir", out)
    assert (done.returncode, list(out.iterdir())) == (status, [])


@pytest.mark.parametrize(("selection", "parts"), [("", 4), ("[gpu02]", 1)])
def test_one_test_or_one_part_can_be_named_and_each_part_is_a_junit_case(tmp_path, selection, parts):
    folder.save(tmp_path / "saved", healthy(plan_of(tmp_path, SITE, SHEET)))
    options = [f"--site={tmp_path}", f"--evidence={tmp_path}/saved", f"--report-dir={tmp_path}/out"]
    test = f"validation/test_gpus.py::test_gpus_are_the_described_model{selection}"
    assert subprocess.run(["pytest", test, *options], cwd=ROOT, capture_output=True).returncode == 0
    suite = ElementTree.parse(tmp_path / "out/junit.xml").find("testsuite")
    names = [case.get("name") for case in suite.iter("testcase")]
    assert len(names) == int(suite.get("tests")) == parts
    assert "test_gpus_are_the_described_model[gpu02]" in names


def test_a_check_that_crashes_is_an_error_and_accepts_nothing(tmp_path, monkeypatch):
    crash = "from rackwright.acceptance.checks import CHECKS\nvars(CHECKS['clock'])['judge'] = lambda *_: open('/')"
    (tmp_path / "crash.py").write_text(crash)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    done, report = validate_saved(tmp_path, lambda _: None, "-p", "crash", "--level=quick")
    assert (done.returncode, report["verdict"]) == (1, "rejected")
    assert "IsADirectoryError" in done.stdout
