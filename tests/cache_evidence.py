"""Made-up evidence of the racks' caches, and ways to spoil it."""

import yaml
from sites import ROOT

from rackwright.acceptance.collect import STEPS
from rackwright.plan import blob_cache


def site(**cache):
    data = yaml.safe_load((ROOT / "inventory/lab/cluster.yml").read_text())
    data["storage"]["s3"]["cache"] = cache
    return yaml.safe_dump(data, sort_keys=False)


SITE = site(nodes=["gpu01", "gpu[03-04]"])


def sound(plan):
    evidence = {"manifest": {"format": 1, "level": "standard", "steps": list(STEPS)}}
    for host in plan.in_service():
        evidence[f"blob-cache-reader/{host.name}"] = {"urls": blob_cache.urls_by_rack(plan).get(host.rack, [])}
    for host in blob_cache.servers(plan):
        reads = {"first": (206, True, False), "second": (206, True, True)}
        reads |= {"forged": (403, False, False), "erased": (500, False, False)}
        evidence[f"blob-cache/{host.name}"] = {"failure": None} | {
            name: {"status": status, "same": same, "hit": hit, "certificate_days": 300}
            for name, (status, same, hit) in reads.items()
        }
    return evidence


CACHE = "blob-cache/gpu01"
FAULTS = [
    ((CACHE, "failure"), "refused", "blob-cache", "gpu01", "cache.down"),
    ((CACHE, "first", "status"), 502, "blob-cache", "gpu01", "cache.down"),
    ((CACHE, "second", "same"), False, "blob-cache", "gpu01", "cache.down"),
    ((CACHE, "forged", "status"), 206, "blob-cache", "gpu01", "cache.open"),
    ((CACHE, "erased", "same"), True, "blob-cache", "gpu01", "cache.open"),
    ((CACHE, "second", "hit"), False, "blob-cache", "gpu01", "cache.no_hit"),
    ((CACHE, "first", "certificate_days"), 29, "blob-cache", "gpu01", "cache.certificate"),
    (("blob-cache-reader/gpu02", "urls"), [], "blob-cache-reader", "gpu02", "cache.not_used"),
]
