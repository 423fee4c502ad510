"""containerd's hosts.toml files, as the module config takes them."""

import base64
import json
from collections.abc import Callable, Sequence

from rackwright.adapters.images.registry import USER

Files = list[dict[str, str]]


def _path(registry: str) -> str:
    return f"/etc/containerd/certs.d/{registry}/hosts.toml"


def _host(url: str, setting: str) -> str:
    return f'[host.{json.dumps(url)}]\ncapabilities = ["pull", "resolve"]\n{setting}\n'


def registry_hosts(registry: str, servers: list[str], password: str, aliases: Sequence[str] = ()) -> Files:
    login = base64.b64encode(f"{USER}:{password}".encode()).decode()
    text = "".join(_host(f"https://{server}", f'header.authorization = "Basic {login}"') for server in servers)
    return [{"path": _path(name), "mode": "0600", "secret_content": text} for name in (registry, *aliases) if name]


def mirror_hosts(mirror: str, registries: list[str]) -> Files:
    """With no mirror, the files are removed."""
    return [
        {"path": _path(name), "content": mirror and _host(f"{mirror.rstrip('/')}/v2/{name}", "override_path = true")}
        for name in registries
    ]


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Files]]:
        return {"registry_hosts": registry_hosts, "mirror_hosts": mirror_hosts}
