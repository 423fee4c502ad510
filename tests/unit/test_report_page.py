import re

from evidence import SITE, healthy, judge, put
from job_evidence import OSU, osu_bw
from sites import plan_of

from rackwright.acceptance import report
from rackwright.acceptance.checks.check import Result, Status
from rackwright.acceptance.report import changes, charts, page
from rackwright.state import accepted

FABRIC = SITE.replace("racks: [", "fabric: {speed: ndr, switch_ports: 64}\nracks: [", 1)


def test_the_page_marks_the_part_and_shows_what_changed(tmp_path):
    plan = plan_of(tmp_path, SITE)
    evidence = healthy(plan)
    assert accepted.read(str(tmp_path)) is None
    accepted.write(str(tmp_path), changes.digest(report.build(judge(plan, evidence), evidence)))
    evidence = healthy(plan)
    put(evidence, (*OSU, "back"), osu_bw(24))
    built = report.build(judge(plan, evidence), evidence)
    built["changes"] = changes.since(accepted.read(str(tmp_path)), built)
    assert [(row["part"], row["what"], row["before"], row["now"]) for row in built["changes"]["differences"]] == [
        ("gpu01", "outcome", "pass", "fail"),
        ("gpu01", "rate_gbytes_s", 48, 24),
    ]
    html = page.html(built, plan)
    assert re.findall("✕ (\\w+)", html) == ["gpu01"]
    assert 'title="24">50</td>' in html
    assert "target 45.6" in html
    assert html.count('stroke="#cf222e"') == 1


def test_a_cable_at_fault_is_marked_in_the_fabric_and_in_the_rack(tmp_path):
    plan = plan_of(tmp_path, FABRIC)
    a, b, *_ = next(cable for cable in plan.wiring.cables if cable[0].device == "gpu02")
    fault = Result(Status.FAIL, "runs at 1x", "fabric.width", part="a cable", ends=(str(a), str(b)))
    html = page.html(report.build([fault], healthy(plan)), plan)
    assert re.findall("✕ (\\w+)", html) == ["gpu02"]
    assert re.findall(r'stroke="#cf222e" stroke-width="4" /><text[^>]*>([\w-]+)', html) == [b.device]


def test_a_heat_map_of_many_nodes_keeps_the_slowest():
    drawn = charts.heat_map([(f"n{n}", f"n{n + 1}", 10 if n == 700 else 100) for n in range(0, 1024, 2)])
    assert (len(drawn["nodes"]), drawn["of"]) == (32, 1024)
    assert drawn["rows"][drawn["nodes"].index("n700")][drawn["nodes"].index("n701")]["percent"] == 10
