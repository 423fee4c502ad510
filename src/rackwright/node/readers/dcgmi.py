"""Reads ``dcgmi diag -j``, of DCGM 2 to 4."""

import re
from collections.abc import Iterator
from typing import Any

from rackwright.node.readers.reading import Reading, split_json

_STATUSES = {"pass": "pass", "skip": "skip", "not run": "skip", "warn": "warn"}
# The tests that heat a GPU, from level 3 on. DCGM 4 writes targeted_power, and DCGM 3 Targeted Power.
_STRESS = re.compile("(?i)diagnostic|targeted.(stress|power)|sm.stress|pulse|memtest")


def _results(test: dict[str, Any], category: str) -> Iterator[dict[str, Any]]:
    """A result that has a warning recorded is no pass, whatever its status says."""
    entries = list(test.get("results", []))
    summary = test.get("test_summary", {})
    if summary.get("warnings") or (summary and summary["status"] not in [entry["status"] for entry in entries]):
        entries.append(summary)
    for entry in entries or [{"status": "not run"}]:
        noted = entry.get("warnings", [])
        warnings = [w["warning"] if isinstance(w, dict) else w for w in (noted if isinstance(noted, list) else [noted])]
        status = _STATUSES.get(entry["status"].lower(), "fail")
        ids = (
            entry.get("entity_id") if entry.get("entity_group") == "GPU" else entry.get("gpu_id", entry.get("gpu_ids"))
        )
        yield {
            "name": test["name"],
            "is_load": category != "Deployment" and test["name"].lower() != "software",
            "is_stress": bool(_STRESS.match(test["name"])),
            "status": "warn" if warnings and status == "pass" else status,
            "gpus": [int(index) for index in re.findall("[0-9]{1,4}", str(ids))],
            "message": " ".join(warnings),
        }


def _runs(document: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for run in document.get("iterations", [document]):
        yield from (run[key] for key in ("DCGM GPU Diagnostic", "DCGM Diagnostic") if key in run)


def describe(test: dict[str, Any]) -> str:
    verb = "fails" if test["status"] == "fail" else "has a warning from"
    return f"{verb} DCGM's test {test['name']}" + (f": {test['message'][:300]}" if test["message"] else "")


def _untested(tests: list[dict[str, Any]]) -> list[str]:
    """DCGM skips a test that does not suit a GPU. One that had a whole kind of test skipped was not diagnosed."""
    for kind, key in (("test", "name"), ("load test", "is_load"), ("stress test", "is_stress")):
        chosen = [test for test in tests if test[key]]
        ran = [test for test in chosen if test["status"] != "skip"]
        names = ", ".join(dict.fromkeys(test["name"] for test in chosen))
        if chosen and not ran:
            return [f"DCGM skipped every {kind}: {names}"]
        missed = {index for test in chosen for index in test["gpus"]} - {i for test in ran for i in test["gpus"]}
        if missed and key != "name" and any(test["gpus"] for test in ran):
            return [f"DCGM skipped every {kind} on GPU {', '.join(map(str, sorted(missed)))}: {names}"]
    return []


def read(text: str) -> Reading:
    """A skipped test is no pass. It is an error only where no test of its kind ran."""
    documents, _, errors = split_json(text, "dcgmi diag")
    tests: list[dict[str, Any]] = []
    try:
        for run in (run for document in documents for run in _runs(document)):
            errors += [f"DCGM could not run: {run['runtime_error']}"] if run.get("runtime_error") else []
            for category in run.get("test_categories", []):
                tests += [each for test in category["tests"] for each in _results(test, category.get("category"))]
    except (AttributeError, KeyError, TypeError):
        errors.append("the JSON is not in the shape that `dcgmi diag -j` gives")
    if not (tests or errors):
        errors.append("there is no test in it: this is no output of `dcgmi diag -j`")
    whole, untested = not errors, _untested(tests)
    for test in tests:
        if test["status"] in ("fail", "warn"):
            errors.append(f"{', '.join(f'GPU {index}' for index in test['gpus']) or 'the node'} {describe(test)}")
    names = {"passed": "pass", "failed": "fail", "warned": "warn", "skipped": "skip"}
    counts = {name: sum(test["status"] == status for test in tests) for name, status in names.items()}
    return Reading({**counts, "whole": whole, "untested": untested, "tests": tests}, errors + untested)
