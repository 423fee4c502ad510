"""The numbers behind the page's heat maps and curves. Both keep their size however many nodes there are."""

from collections import defaultdict
from collections.abc import Sequence
from math import log2
from typing import Any

from rackwright.acceptance.checks.check import Result

MOST_NODES, MOST_CURVES = 32, 6
WIDTH, HEIGHT = 300, 150


def pairs(results: Sequence[Result]) -> dict[str, list[tuple[str, str, float]]]:
    """For each check, every pair's slowest measurement."""
    slowest: dict[str, dict[tuple[str, str], float]] = defaultdict(dict)
    for result in results:
        for first, second, rate in result.pairs:
            pair = (min(first, second), max(first, second))
            slowest[result.check][pair] = min(rate, slowest[result.check].get(pair, rate))
    return {check: [(*pair, rate) for pair, rate in sorted(rates.items())] for check, rates in slowest.items()}


def heat_map(measured: list[tuple[str, str, float]]) -> dict[str, Any]:
    """The nodes of the slowest pairs."""
    ordered, best = sorted(measured, key=lambda entry: entry[2]), max(rate for *_, rate in measured) or 1
    everyone = list(dict.fromkeys(node for *pair, _ in ordered for node in pair))
    nodes = sorted(everyone[:MOST_NODES])
    cells = {
        pair: {"rate": rate, "percent": round(100 * rate / best), "hue": round(max(0, rate / best - 0.7) * 400)}
        for first, second, rate in measured
        for pair in ((first, second), (second, first))
    }
    return {"nodes": nodes, "of": len(everyone), "rows": [[cells.get((a, b)) for b in nodes] for a in nodes]}


def _size(size: int) -> str:
    power = min(int(log2(size)) // 10, 3)
    return f"{size / 1024**power:g} {('B', 'KiB', 'MiB', 'GiB')[power]}"


def _chart(results: list[dict[str, Any]]) -> dict[str, Any]:
    shown = sorted(results, key=lambda result: result["curve"][-1][1])
    shown = shown if len(shown) <= MOST_CURVES else [*shown[: MOST_CURVES - 1], shown[-1]]
    sizes = [size for result in shown for size, _ in result["curve"]]
    target = max(result["target"].get("rate_gbytes_s", 0) for result in shown)
    top = 1.1 * max(target, *(rate for result in shown for _, rate in result["curve"])) or 1
    left, span = log2(min(sizes)), log2(max(sizes) / min(sizes)) or 1

    def height(rate: float) -> float:
        return round(HEIGHT * (1 - rate / top), 1)

    lines = [
        {
            "part": result["part"],
            "status": result["status"],
            "points": " ".join(f"{WIDTH * (log2(s) - left) / span:.1f},{height(r)}" for s, r in result["curve"]),
        }
        for result in shown
    ]
    axes = {"smallest": _size(min(sizes)), "largest": _size(max(sizes)), "top": top}
    return {"lines": lines, "of": len(results), "target": target, "target_y": height(target), **axes}


def curves(results: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """By title. The parts of a check share a chart if they share a target."""
    grouped: dict[tuple[str, float], list[dict[str, Any]]] = defaultdict(list)
    for result in results:
        if points := [point for point in result["curve"] if point[0]]:
            grouped[result["check"], result["target"].get("rate_gbytes_s", 0)].append({**result, "curve": points})
    return {
        f"{check}: {group[0]['part']}" + (f" and {len(group) - 1} more" if len(group) > 1 else ""): _chart(group)
        for (check, _), group in grouped.items()
    }
