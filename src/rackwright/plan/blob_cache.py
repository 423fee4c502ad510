"""The racks' caches of blobs, and who reads through which."""

from collections import defaultdict
from typing import Any
from urllib.parse import urlsplit

from rackwright.plan.core import Plan
from rackwright.plan.names import fqdn
from rackwright.plan.s3 import PORT as S3_PORT
from rackwright.site.roster import Node

PORT = 9080
READERS_FILE = "/etc/rwmeta/blob-caches"


def servers(plan: Plan) -> list[Node]:
    """Those in service."""
    s3 = plan.cluster.storage.s3
    named = s3.cache.names() if s3 and s3.cache and plan.mode("blob_cache") != "off" else set()
    return [host for host in plan.in_service() if host.name in named]


def name_of(plan: Plan, server: Node) -> str:
    assert plan.cluster.storage.s3
    return fqdn(plan.cluster, server.name, plan.cluster.storage.s3.network)


def url_of(plan: Plan, server: Node) -> str:
    return f"https://{name_of(plan, server)}:{PORT}"


def urls_by_rack(plan: Plan) -> dict[str | None, list[str]]:
    """Nodes with no rack count as one."""
    found = defaultdict(list)
    for server in servers(plan):
        found[server.rack].append(url_of(plan, server))
    return dict(found)


def layer_variables(plan: Plan) -> dict[str, Any]:
    s3 = plan.cluster.storage.s3
    if not (s3 and s3.cache and plan.s3):
        return {}
    store = urlsplit(plan.s3.endpoint)
    own = [f"{name}:{S3_PORT}" for name in plan.s3.servers.values()]
    return {
        "blob_cache_port": PORT,
        "blob_cache_folder": s3.cache.folder,
        "blob_cache_size_gib": s3.cache.size_gib,
        "blob_cache_store_name": store.hostname,
        "blob_cache_store_servers": own or [f"{store.hostname}:{store.port or 443}"],
    }


def hosts_variables(plan: Plan) -> dict[str, dict[str, Any]]:
    s3, urls = plan.cluster.storage.s3, urls_by_rack(plan)
    found: dict[str, dict[str, Any]] = {
        host.name: {"blob_cache_urls": urls[host.rack]} for host in plan.in_service() if host.rack in urls
    }
    for server in servers(plan):
        assert s3
        found[server.name] |= {"blob_cache_name": name_of(plan, server)}
        found[server.name] |= {"blob_cache_address": str(server.addresses[s3.network])}
    return found
