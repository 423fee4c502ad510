"""Tries each rack's cache from another node of that rack, and reads which caches each node uses."""

import secrets
from typing import Any

from rackwright.acceptance.collect import s3
from rackwright.acceptance.collect.collector import Collector
from rackwright.adapters.remote import in_parallel
from rackwright.plan import blob_cache
from rackwright.plan.s3 import VALIDATION


def collect(collector: Collector) -> dict[str, Any]:
    plan = collector.plan
    assert plan.s3
    sign = s3.signer(collector, VALIDATION, plan.s3.endpoint)

    def cache(name: str) -> dict[str, Any]:
        server, digest = plan.hosts[name], secrets.token_hex(32)
        key = f"cache/blobs/{digest[:2]}/{digest[2:4]}/{digest}"
        urls = {method: sign(call, Bucket=VALIDATION, Key=key) for method, call in s3.OPERATIONS.items()}
        urls["forged"] = urls["GET"][:-1] + ("0" if urls["GET"][-1] != "0" else "1")  # The signature comes last.
        near = [h for h in collector.facts if h != name and plan.hosts[h].rack == server.rack]
        arguments = {"step": "try", "cache": blob_cache.url_of(plan, server), "urls": urls}
        entry = collector.obstacle(name)
        # A neighbour's own trouble says nothing of the cache.
        for reader in () if entry else [*[host for host in near if not collector.obstacle(host)][:2], name]:
            if "error" not in (entry := collector.remote.probe(reader, "blob_cache", 240, **arguments)):
                break
        return entry or {}

    def reader(name: str) -> dict[str, Any]:
        file = blob_cache.READERS_FILE
        return collector.obstacle(name) or collector.remote.probe(name, "blob_cache", 60, step="readers", file=file)

    servers = [server.name for server in blob_cache.servers(plan) if server.name in collector.facts]
    found = {f"blob-cache/{name}": entry for name, entry in in_parallel(cache, servers).items()}
    return found | {f"blob-cache-reader/{name}": entry for name, entry in in_parallel(reader, collector.facts).items()}
