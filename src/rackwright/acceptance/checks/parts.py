"""Lists a node's parts with their serial numbers, for a claim to the vendor."""

from typing import Any

from rackwright.acceptance.checks import gpu_node, signs
from rackwright.acceptance.checks.check import Evidence


def parts(evidence: Evidence, host: str) -> list[dict[str, Any]]:
    """Each has ``kind``, ``place``, ``model``, ``serial`` and ``firmware``. What was not read is not listed."""
    seen = evidence.get(f"{signs.BEFORE}/{host}", {})
    query = evidence.get(f"{gpu_node.BEFORE}/{host}", {}).get("query", {})
    gpus = gpu_node.read("query", query.get("text", "")).figures.get("gpus", [])
    # The driver numbers the GPUs anew when one is lost, and the bus does not.
    slots = sorted({*seen.get("gpus", {}).get("slots", []), *(gpu["pci"] for gpu in gpus)})
    fields = {gpu["pci"]: {"model": gpu["name"], "serial": gpu["serial"], "firmware": gpu["vbios"]} for gpu in gpus}
    unknown = dict.fromkeys(("model", "serial", "firmware"))
    listed = [{"kind": "gpu", "place": f"GPU {n} ({pci})", **fields.get(pci, unknown)} for n, pci in enumerate(slots)]
    return [*seen.get("parts", []), *listed]
