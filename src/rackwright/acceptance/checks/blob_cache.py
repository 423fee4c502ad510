"""Does each rack's cache keep blobs, refuse what the store refuses, and get used?"""

from pydantic import StrictBool, StrictInt, StrictStr

from rackwright.acceptance.checks.check import (
    CannotCheckError,
    Check,
    Evidence,
    Result,
    failed,
    found,
    on_each_host,
    once,
    passed,
    shaped,
)
from rackwright.acceptance.checks.s3 import MIN_CERTIFICATE_DAYS
from rackwright.acceptance.checks.shapes import Attempt, Number
from rackwright.plan import Plan, blob_cache
from rackwright.site.roster import Node

_READS = ("first", "second", "forged", "erased")
_urls = once(lambda plan, _: blob_cache.urls_by_rack(plan))


def cache(plan: Plan, evidence: Evidence, host: str) -> Result:
    entry = shaped(found(evidence, f"blob-cache/{host}"), Attempt, "the cache")
    if entry["failure"]:
        return failed("cache.down", f"its cache does not answer: {entry['failure']}")
    for name in _READS:
        for key, shape in (("status", StrictInt), ("same", StrictBool), ("hit", StrictBool)):
            shaped(entry[name][key], shape, f"the {name} read")
    first, second, forged, erased = (entry[name] for name in _READS)
    for read, what in ((forged, "with a wrong signature"), (erased, "after it was deleted from the store")):
        if read["status"] < 400 or read["same"]:
            return failed("cache.open", f"its cache serves a blob {what}")
    if wrong := [read for read in (first, second) if read["status"] != 206 or not read["same"]]:
        return failed("cache.down", f"its cache answers {wrong[0]['status']}, and not with the blob's bytes")
    if forged["status"] != 403:
        raise CannotCheckError(f"its cache answers {forged['status']} to a wrong signature, which is no refusal")
    if not second["hit"]:
        return failed("cache.no_hit", "its cache asks the store again for a blob that it has just served")
    days = shaped(first["certificate_days"], Number, "the certificate's days")
    if days < MIN_CERTIFICATE_DAYS:
        return failed("cache.certificate", f"its cache's certificate has {days:.0f} days left")
    return passed("its cache keeps a blob, and refuses a wrong signature and a deleted blob")


def reader(plan: Plan, evidence: Evidence, host: Node) -> Result:
    used = shaped(found(evidence, f"blob-cache-reader/{host.name}")["urls"], list[StrictStr], "the caches in use")
    wanted = _urls(plan, None).get(host.rack, [])
    says = f"reads blobs through {', '.join(used) or 'no cache'}"
    return passed(says) if used == wanted else failed("cache.not_used", f"{says}, not {', '.join(wanted) or 'none'}")


def _servers(plan: Plan) -> list[str]:
    return [server.name for server in blob_cache.servers(plan)]


CHECKS = [
    Check("blob-cache", ("blob_cache", "minio"), ("blob-cache",), _servers, cache),
    on_each_host("blob-cache-reader", reader, "blob_cache", probes=("blob-cache",)),
]
