"""The kubernetes role's decisions."""

from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleFilterError

from rackwright.state import pki


def tuned(defaults: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    result = dict(defaults)
    for key, value in settings.items():
        outer, _, inner = key.partition(".")
        result[outer] = {**result.get(outer, {}), inner: value} if inner else value
    return result


def run(members: dict[str, bool], planes: list[str], absent: list[str], wanted: list[str]) -> dict[str, Any]:
    """``members`` tells of each host that answered whether it has joined. ``wanted`` are those that the run is for.

    A cluster is made only when every control plane has said that it is in none. Otherwise a node that was
    installed anew would make a second one while the others are out of reach.
    """
    joining = [name for name, is_member in members.items() if not is_member]
    if all(name in joining for name in planes):
        return {"first": planes[0], "delegate": planes[0], "joining": joining}
    delegates = [name for name in planes if members.get(name)] + [n for n in planes if n not in (*wanted, *absent)]
    if not delegates:
        silent = ", ".join(name for name in planes if name not in members)
        raise AnsibleFilterError(
            f"No control plane in reach is in a cluster, and {silent} may be. Bring it back, and run again."
        )
    return {"first": "", "delegate": delegates[0], "joining": joining}


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {
            "with_settings": tuned,
            "kubernetes_join_plan": run,
            "certificate_of": pki.certificate_of,
        }
