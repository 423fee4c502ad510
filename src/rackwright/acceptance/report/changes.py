"""What differs from the last accepted run."""

from typing import Any

MOVED = 0.05
_BENEATH_NOTICE = ("offset_s", "certificate_days", "duration_s")


def digest(report: dict[str, Any]) -> dict[str, Any]:
    """What is kept of an accepted run."""
    results = [{key: result[key] for key in ("check", "part", "status", "measured")} for result in report["results"]]
    return {"format": 1, "collected": report["collected"], "results": results}


def since(accepted: dict[str, Any], report: dict[str, Any]) -> dict[str, Any]:
    """Changed outcomes come first, and then the figures that moved the most."""
    before = {(result["check"], result["part"]): result for result in accepted["results"]}
    outcomes, figures = [], []
    for result in report["results"]:
        place = {"check": result["check"], "part": result["part"]}
        old = before.get((result["check"], result["part"]), {"status": "absent", "measured": {}})
        if old["status"] != result["status"]:
            outcomes.append({**place, "what": "outcome", "before": old["status"], "now": result["status"]})
        for name, now in result["measured"].items():
            was = old["measured"].get(name)
            if was and name not in _BENEATH_NOTICE and abs(now / was - 1) > MOVED:
                figures.append(
                    {**place, "what": name, "before": was, "now": now, "change_percent": 100 * (now / was - 1)}
                )
    figures.sort(key=lambda entry: -abs(entry["change_percent"]))
    return {"accepted": accepted["collected"], "differences": outcomes + figures}
