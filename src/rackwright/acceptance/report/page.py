"""A report as one HTML page that loads nothing."""

from collections import defaultdict
from typing import Any

from jinja2 import Environment, PackageLoader, Template

from rackwright.acceptance.report import charts, coverage, timeline
from rackwright.acceptance.report.findings import devices
from rackwright.fabric.picture import picture
from rackwright.plan import Plan

MOST_ROWS, MOST_RACKS, MOST_SWITCHES = 64, 40, 48


def template(name: str) -> Template:
    pages = Environment(loader=PackageLoader(__package__, "."), autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return pages.get_template(name)


def _places(report: dict[str, Any], plan: Plan) -> dict[str, Any]:
    faults: dict[str, list[str]] = defaultdict(list)
    for finding in report["findings"]:
        for device in devices(finding):
            faults[device].append(f"{finding['part']}: {finding['code']}")
    checked = {result["part"] for result in report["results"] if result["status"] == "pass"}

    def chip(name: str, is_checked: bool) -> dict[str, str]:
        status = "fail" if name in faults else "pass" if is_checked else "not_applicable"
        return {"name": name, "status": status, "note": "; ".join(faults.get(name, ()))}

    racks, levels = defaultdict(list), defaultdict(list)
    for host in plan.hosts.values():
        if host.state != "retired":
            racks[host.rack or "no rack"].append(chip(host.name, host.name in checked))
    switches = sorted(plan.wiring.switches.values(), key=lambda switch: (switch.fabric, -switch.level))
    for switch in switches:
        levels[f"{switch.fabric}, level {switch.level + 1}"].append(chip(switch.name, switch.fabric in checked))
    at_fault = [devices(finding) for finding in report["findings"]]
    drawn = picture(plan.wiring, at_fault) if 0 < len(switches) <= MOST_SWITCHES else None
    return {"racks": racks, "levels": levels, "fabric_svg": drawn, "is_large": len(racks) > MOST_RACKS}


def html(report: dict[str, Any], plan: Plan) -> str:
    checks: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for result in sorted(report["results"], key=lambda result: not result["code"]):
        checks[result["check"]].append(result)
    return template("report.html.j2").render(
        report,
        checks=checks,
        omissions=[coverage.describe(entry) for entry in report["left_out"]],
        most_rows=MOST_ROWS,
        heat_maps={check: charts.heat_map(measured) for check, measured in report["pairs"].items()},
        timelines=timeline.charts(report.get("burn_in")),
        curves=charts.curves(report["results"]),
        stood_in={check for check, rows in checks.items() if any(row["evidence"] == "stand-in" for row in rows)},
        **_places(report, plan),
    )
