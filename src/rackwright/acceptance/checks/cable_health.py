"""Does each cable of a node's NVIDIA adapters keep to its bit error rate and its temperature?"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import BaseModel

from rackwright.acceptance.checks.check import CannotCheckError, Result, not_applicable, shaped
from rackwright.acceptance.checks.shapes import Text
from rackwright.acceptance.checks.signs import Fault, Output, Signs, growth, on_each_node, said, whole, with_serial
from rackwright.node.readers import mlxlink


class Adapter(BaseModel):
    pci: Text


def cable_name(host: str, port: str, adapter: Mapping[str, Any]) -> str:
    serial = mlxlink.read(adapter.get("mlxlink", {}).get("text", "")).figures["serial"]
    return with_serial(f"the cable of {host} {port}", serial)


def _cable(port: str, adapter: dict[str, Any]) -> dict[str, Any]:
    what = f"the cable of {port}"
    if "mlxlink" not in adapter:
        raise CannotCheckError(f"{port} has no link after the loads", "link.flaps")
    cable = whole(mlxlink.read(said(shaped(adapter["mlxlink"], Output, what), what, "mstflint")), what)
    if None in (cable["ber"], cable["bit_errors"]):
        raise CannotCheckError(f"mlxlink gives no bit error rate of {port}, whose state is {cable['state']}")
    return cable


def _faults(node: Signs, port: str, adapters: list[dict[str, Any]], seen: list[dict[str, Any]]) -> Iterator[Fault]:
    name, cables = cable_name(node.host.name, port, adapters[0]), []
    faults: dict[str, str] = {}
    try:
        for adapter in adapters:
            cables.append(_cable(port, adapter))
            faults |= dict(mlxlink.faults(cables[-1]))
        first, last = ({"bit errors": cable["bit_errors"]} for cable in cables)
        if grown := growth(first, last, port):
            faults.setdefault("errors", f"let {grown['bit errors']} errors past correction in {node.seconds:.0f} s")
    except CannotCheckError:
        if not faults:
            raise
    seen += cables
    yield from ((f"cable.{kind}", f"{name} {what}") for kind, what in faults.items())


def cables(node: Signs) -> Result:
    before, after = node.pair("adapters", dict[str, Adapter])
    if not (ports := [port for port, adapter in before.items() if "mlxlink" in adapter]):
        return not_applicable("it has no NVIDIA adapter with a link")
    seen: list[dict[str, Any]] = []
    judges = [partial(_faults, node, port, [before[port], after.get(port, {})], seen) for port in ports]
    message = f"{len(ports)} cables are within their bit error rate and temperature{node.during('let no error pass')}"
    result = node.verdict(judges, message)
    figures = {key: [cable[key] for cable in seen if cable[key] is not None] for key in ("ber", "temperature_c")}
    return replace(
        result,
        measured={key: max(values) for key, values in figures.items() if values},
        target={"ber": mlxlink.MAX_BER},
        target_source="the InfiniBand specification",
    )


CHECKS = [on_each_node("cable-health", cables)]
