"""A burn-in's figures over time: the range and the median of all nodes, and the nodes that dropped out."""

from statistics import median
from typing import Any

from rackwright.acceptance.checks.burn_in import STEP, rounds_of
from rackwright.acceptance.checks.check import Evidence
from rackwright.acceptance.report.charts import HEIGHT, MOST_CURVES, WIDTH
from rackwright.plan.burn_in import duration

TITLES = {
    "temperature_c": "A node's hottest GPU, °C",
    "clock_mhz": "A node's slowest GPU clock, MHz",
    "matmul_tflops_s": "A node's slowest GPU, TFLOP/s",
    "rail_gbits_s": "A node's slowest rail, Gb/s",
    "read_gbytes_s": "A node's reads, GB/s",
}


def _value(record: dict[str, Any], name: str) -> float | None:
    value = record.get(name, record["rates"].get(name))
    return float(value) if isinstance(value, int | float) else None


def of(evidence: Evidence, report: dict[str, Any]) -> dict[str, Any] | None:
    """Time is that under load, so a pause for a lost controller is only marked."""
    results = [result for result in report["results"] if result["check"] == STEP]
    if not results or any(result["code"] == "evidence.missing" for result in results):
        return None
    if not (rounds := [one for one in rounds_of(evidence) if one["nodes"]]):
        return None
    failed = [result["part"] for result in results if result["code"]][:MOST_CURVES]
    length = next(iter(rounds[0]["nodes"].values()))["seconds"]
    series: dict[str, Any] = {name: {"all": [], "failed": {}} for name in TITLES}
    for number, one in enumerate(rounds, 1):
        for name, own in series.items():
            values = {host: value for host, record in one["nodes"].items() if (value := _value(record, name))}
            if values:
                own["all"].append((number * length, *(pick(values.values()) for pick in (min, median, max))))
            for host in values.keys() & failed:
                own["failed"].setdefault(host, []).append((number * length, values[host]))
    resumed = [number * length for number, one in enumerate(rounds) if one.get("resumed")]
    return {
        "seconds": len(rounds) * length,
        "resumed_s": resumed,
        "series": {n: s for n, s in series.items() if s["all"]},
    }


def _chart(series: dict[str, Any], burn_in: dict[str, Any]) -> dict[str, Any]:
    highest = max(high for *_, high in series["all"])
    top = float(f"{1.1 * highest:.2g}")  # A round number, so that nobody takes it for a reading.

    def point(seconds: float, value: float) -> tuple[float, float]:
        return round(WIDTH * seconds / burn_in["seconds"], 1), round(HEIGHT * (1 - value / top), 1)

    def line(points: list[tuple[float, float]]) -> str:
        return " ".join("{},{}".format(*point(*each)) for each in points)

    rows = series["all"]
    return {
        "top": top,
        "length": duration(burn_in["seconds"]),
        "band": line([(at, low) for at, low, _, _ in rows] + [(at, high) for at, _, _, high in reversed(rows)]),
        "median": line([(at, middle) for at, _, middle, _ in rows]),
        "failed": [
            {"host": host, "points": line(own), "end": point(*own[-1])} for host, own in series["failed"].items()
        ],
        "resumed": [point(at, 0)[0] for at in burn_in["resumed_s"]],
    }


def charts(burn_in: dict[str, Any] | None) -> dict[str, dict[str, Any]]:
    """By title."""
    return {TITLES[name]: _chart(series, burn_in) for name, series in burn_in["series"].items()} if burn_in else {}
