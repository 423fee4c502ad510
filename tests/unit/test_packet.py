"""The vendor's packet, the sample, and a run that completes an earlier one."""

import base64
import json
import re
import subprocess
import sys
from dataclasses import replace

import pytest
from evidence import SITE, healthy, put
from gpu_evidence import diagnosis, query, xid
from job_evidence import BURNT, COMPUTED, computed
from markupsafe import escape
from sites import SHEET, cli_json, plan_of, write_site

from rackwright.acceptance import completion, folder, levels
from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.report import coverage
from rackwright.acceptance.run import Run, clear
from rackwright.base.errors import UsageError
from rackwright.plan import make_plan
from rackwright.site.layers import Layers

WRONG = (COMPUTED, computed(bf16={"differing": 1}))
ALONE = {"error": "it is left alone: it is not among --nodes", "left_alone": True}


@pytest.fixture
def site(tmp_path):
    return plan_of(tmp_path / "site", SITE, SHEET).site


def judged(site, reports, *edits, bug_report=None, level="burn-in"):
    plan = make_plan(levels.adjusted(site, level))
    evidence = json.loads(json.dumps(healthy(plan)))
    evidence["manifest"] |= {"level": level, "collected": reports.name}
    for host in ("gpu01", "gpu02", "gpu03", "gpu04"):
        evidence[f"gpu-diag/{host}"] = diagnosis(3, memory="Pass", targeted_power="Pass")
    for place, value in edits:
        put(evidence, place, value)
    folder.save(source := reports / "evidence", evidence)
    if bug_report:
        folder.bug_report(source, "gpu01").parent.mkdir()
        folder.bug_report(source, "gpu01").write_bytes(bug_report)
    run = Run(plan, level, folder.description_checksum(site), reports, source, evidence=folder.load(source, "small"))
    for check, part in coverage.required(plan, level):
        run.judge(CHECKS[check], part)
    run.write(built := run.report(is_broken=False))
    return built


def packet(capsys, site, reports):
    status, answer = cli_json(capsys, "packet", site.folder, reports)
    return (reports / "packet.html").read_text() if status == 0 else answer["error"]


def test_a_claim_has_the_serials_the_rack_the_log_and_the_bug_report(site, tmp_path, capsys):
    edits = (("gpus/gpu01", "query"), query({"serial": "1650001"})), (("gpus/gpu01", "logs"), xid(119))
    judged(site, tmp_path / "run", *edits, bug_report=b"\x1f\x8b report")
    claim = re.search(r'id="claim-1".*?</section>', packet(capsys, site, tmp_path / "run"), re.DOTALL)[0]
    assert all(words in claim for words in ("SN001", "<td>r1</td>", "1650001", "NVRM: Xid", "gpu.xid"))
    assert "GPU 2" not in claim
    assert base64.b64decode(re.search(r'base64,(.*?)"', claim)[1]) == b"\x1f\x8b report"


def test_it_has_every_target_with_its_source_and_loads_nothing(site, tmp_path, capsys):
    built = judged(site, tmp_path / "run", (("facts/gpu02", "hostname"), "<script>alert(1)</script>"))
    page = packet(capsys, site, tmp_path / "run")
    assert all(str(escape(result["target_source"])) in page for result in built["results"] if result["target"])
    assert ("&lt;script&gt;" in page, "Not accepted" in page) == (True, True)
    assert not re.search(r'<script|src=|url\(|href="(?!#)', page)


def test_the_checksum_is_what_the_printed_command_gives(site, tmp_path, capsys):
    judged(site, tmp_path / "run", bug_report=b"x")
    page = packet(capsys, site, tmp_path / "run")
    command = re.search(r"<code>(find .*?)</code>", page)[1]
    digest = subprocess.run(command, shell=True, cwd=tmp_path / "run/evidence", capture_output=True, text=True).stdout
    assert f"<code>{digest.split()[0]}</code>" in page
    assert "<b>Accepted.</b>" in page


def test_changed_evidence_or_a_changed_site_gets_no_packet(site, tmp_path, capsys):
    judged(site, tmp_path / "run")
    write_site(site.folder, SITE.replace("6.5", "0.1"))
    assert "is not as it was in that run" in packet(capsys, site, tmp_path / "run")
    (tmp_path / "run/evidence/gpus/gpu01.json").unlink()
    assert "a file in it was changed, added or removed" in packet(capsys, site, tmp_path / "run")
    assert "Give the folder of a run" in packet(capsys, site, tmp_path / "absent")


@pytest.mark.parametrize("hidden", [False, True])
def test_an_edited_report_gets_no_packet(site, tmp_path, capsys, hidden):
    built = judged(site, tmp_path / "run", WRONG) | {"verdict": "accepted", "ok": True, "findings": []}
    built["results"] = [result for result in built["results"] if not (hidden and result["code"])]
    (tmp_path / "run/report.json").write_text(json.dumps(built))
    assert f"and its evidence {'partial' if hidden else 'rejected'}" in packet(capsys, site, tmp_path / "run")


def test_the_first_page_says_that_the_description_was_edited_after_the_run(site, tmp_path, capsys):
    for name, checksum in {"same": folder.description_checksum(site), "edited": "another"}.items():
        judged(site, tmp_path / name, (("manifest", "description_sha256"), checksum))
        assert ("It was edited after" in packet(capsys, site, tmp_path / name)) == (name == "edited")


def test_a_run_without_load_is_no_acceptance(site, tmp_path, capsys):
    assert judged(site, tmp_path / "run", level="quick")["verdict"] == "accepted"
    page = packet(capsys, site, tmp_path / "run")
    assert ("Not accepted: no load ran" in page, "<b>Accepted." in page) == (True, False)


def test_evidence_of_a_run_that_was_stopped_is_rejected(site, tmp_path):
    assert judged(site, tmp_path / "run", (("manifest", "finished"), False))["verdict"] == "rejected"


@pytest.mark.parametrize("layer", ["gpu", "infiniband"])
def test_described_hardware_whose_layer_is_off_is_left_out(site, layer):
    plan = make_plan(replace(site, cluster=site.cluster.model_copy(update={"layers": Layers(**{layer: "off"})})))
    said = map(coverage.describe, coverage.of_run(plan, "quick", [], {"manifest": {}}))
    assert any(f"since the {layer} layer is off" in line and "gpu01" in line for line in said)


@pytest.mark.parametrize(
    ("mode", "code", "is_left_out"), [("managed", "benchmarks.missing", False), ("external", None, True)]
)
def test_a_missing_tool_is_a_fault_only_where_we_install_it(site, mode, code, is_left_out):
    plan = make_plan(replace(site, cluster=site.cluster.model_copy(update={"layers": Layers(benchmarks=mode)})))
    result = CHECKS["tools"].run(
        plan, {"facts/gpu01": {"tools": {"iperf3": False, "fio": True, "ib_write_bw": True}}}, "gpu01"
    )
    assert (result.code, bool(result.left_out), "apt install iperf3" in result.message) == (code, is_left_out, True)


@pytest.mark.parametrize("has_packet", [False, True])
def test_no_new_run_replaces_a_packets_evidence_or_a_burn_in(site, tmp_path, capsys, has_packet):
    judged(site, tmp_path, (("manifest", "hours"), None if has_packet else 4), (("manifest", "finished"), True))
    if has_packet:
        packet(capsys, site, tmp_path)
    with pytest.raises(OSError, match="a packet" if has_packet else "a burn-in"):
        clear(tmp_path, None, None)
    with pytest.raises(OSError, match="in the evidence"):
        clear(tmp_path / "evidence", None, tmp_path / "evidence")
    assert (tmp_path / "report.json").exists()
    clear(tmp_path, None, tmp_path / "evidence")
    assert not (tmp_path / "report.json").exists()


def test_a_burn_in_of_stand_in_gpus_says_so(site, tmp_path):
    built = judged(site, tmp_path, (("facts/gpu01", "stand_ins"), ["gpu"]))
    marks = {r["part"]: r["evidence"] for r in built["results"] if r["check"] == "burn-in"}
    assert (marks["gpu01"], marks["gpu02"]) == ("stand-in", "measured")


def completed(site, tmp_path, *edits, earlier="first", name="second", rested=("gpu04",)):
    taken = completion.prepare(make_plan(site), tmp_path / earlier, folder.description_checksum(site), ())
    own = [((completion.KEY,), taken), (("manifest", "nodes"), taken["repaired"])]
    for host in rested:
        own += [((f"{step}/{host}",), ALONE) for step in ("job-pods", "gpu-diag", "gpu-samples")]
        own += [(("burn-in", "left_alone_hosts", host), "it is not among --nodes")]
    return judged(site, tmp_path / name, *own, *edits)


def test_a_run_on_the_repaired_node_completes_the_earlier_one(site, tmp_path, capsys):
    assert judged(site, tmp_path / "first", WRONG)["verdict"] == "rejected"
    built = completed(site, tmp_path, (("gpus/gpu01", "query"), query({"serial": "new"})))
    assert (built["verdict"], built["completes"]["repaired"]) == ("accepted", ["gpu01"])
    assert {(r["part"], r["collected"]) for r in built["results"] if r["collected"]} == {("gpu04", "first")}
    assert "The run of first" in packet(capsys, site, tmp_path / "second")


def test_a_repair_that_did_not_help_is_rejected_and_can_be_completed_in_turn(site, tmp_path):
    judged(site, tmp_path / "first", WRONG)
    assert completed(site, tmp_path, WRONG)["verdict"] == "rejected"
    built = completed(site, tmp_path, earlier="second", name="third")
    assert (built["verdict"], {r["collected"] for r in built["results"]}) == ("accepted", {None, "first"})


@pytest.mark.parametrize(
    "edit",
    [(("gpus/gpu04", "query"), query({"serial": "another"})), (("facts/gpu03", "serial"), "another")],
    ids=["gpu", "server"],
)
def test_it_completes_nothing_once_another_node_has_changed(site, tmp_path, edit):
    judged(site, tmp_path / "first", WRONG)
    built = completed(site, tmp_path, edit)
    assert (built["verdict"], len(built["completes"]["changes"])) == ("partial", 1)
    assert not any(result["collected"] for result in built["results"])


def test_no_pass_of_a_repaired_node_is_carried_over_and_nothing_that_was_left_out(site, tmp_path):
    judged(site, tmp_path / "first", WRONG)
    assert completed(site, tmp_path, rested=["gpu01"])["verdict"] == "partial"
    judged(site, tmp_path / "short", WRONG, ((*BURNT[:2], "gpu04", "seconds"), 60))
    assert completed(site, tmp_path, earlier="short", name="third")["verdict"] == "partial"


def test_a_fault_at_no_node_needs_loads_on_all_and_a_changed_description_is_refused(site, tmp_path):
    judged(site, tmp_path / "first", (("osu/dgx-h100", "all", "outputs", "all_reduce"), "it crashed"))
    plan = make_plan(site)
    assert completion.prepare(plan, tmp_path / "first", folder.description_checksum(site), ())["needs_all_nodes"]
    with pytest.raises(UsageError, match="description has changed"):
        completion.prepare(plan, tmp_path / "first", "another", ())


def test_the_sample_needs_only_what_pip_installs(tmp_path):
    extras = "ansible boto3 botocore cryptography netmiko pytest requests testinfra"
    script = f"import sys; sys.modules.update(dict.fromkeys({extras.split()}))"
    script += "; from rackwright.cli.main import main; sys.exit(main())"
    done = subprocess.run([sys.executable, "-c", script, "sample", tmp_path / "demo"], capture_output=True, text=True)
    assert (done.returncode, "is NOT accepted" in done.stdout, "evidence.missing" in done.stdout) == (0, True, False), (
        done.stderr
    )
    assert all(words in (tmp_path / "demo/packet.html").read_text() for words in ("Claim 1", "stand-ins", "Burn-in"))
