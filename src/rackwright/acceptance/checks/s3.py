"""The S3 servers, and what their clients get from them."""

from dataclasses import replace
from functools import partial

from rackwright.acceptance.checks.check import (
    CannotCheckError,
    Check,
    Evidence,
    Result,
    against,
    fact,
    failed,
    found,
    left_out,
    not_applicable,
    on_each_host,
    passed,
    shaped,
)
from rackwright.acceptance.checks.shapes import Attempt
from rackwright.acceptance.checks.storage import joint_rate
from rackwright.plan import Plan
from rackwright.plan.s3 import VALIDATION
from rackwright.site.roster import Node

MIN_CERTIFICATE_DAYS = 30
UPLOADS = {"plain": "a plain upload", "trailer": "an upload with an unsigned trailer"}


def server(plan: Plan, evidence: Evidence, host: Node) -> Result:
    state = fact(evidence, host.name, "s3_server")
    if not state["live"]:
        return failed("minio.down", f"MinIO does not answer: {state['cause']}")
    if plan.mode("minio") == "managed":
        drives = sum((mount["label"] or "").startswith("rw-minio-") for mount in fact(evidence, host.name, "mounts"))
        if drives < len(host.hardware.data_disks):
            return failed("minio.drive", f"{drives} of MinIO's {len(host.hardware.data_disks)} drives are mounted")
    message = f"MinIO answers, and its certificate has {state['certificate_days']:.0f} days left"
    return failed("minio.certificate", message) if state["certificate_days"] < MIN_CERTIFICATE_DAYS else passed(message)


def round_trip(plan: Plan, evidence: Evidence, host: str) -> Result:
    if cause := shaped(found(evidence, f"s3-round-trip/{host}"), Attempt, "the round trip")["failure"]:
        return failed("s3.round_trip", cause)
    return passed("writes an object, reads it back unchanged and deletes it")


def throughput(direction: str, plan: Plan, evidence: Evidence, _: str) -> Result:
    load = found(evidence, "s3-throughput")
    entries = load[direction]
    # The same clients write and read. Older evidence does not list them apart from their runs.
    clients = {host for key, hosts in load.items() if key in ("clients", "write", "read") for host in hosts}
    if absent := sorted(clients - entries.keys()):
        raise CannotCheckError(f"the evidence has no {direction} by {', '.join(absent)}")
    if idle := [host for host, run in entries.items() if "error" not in run and not run.get("bytes")]:
        raise CannotCheckError(f"the {direction} by {', '.join(idle)} moved no data")
    runs = [run for run in entries.values() if "error" not in run]
    if not runs:
        raise CannotCheckError("; ".join(f"{host}: {run['error']}" for host, run in entries.items()))
    what = f"{len(runs)} clients at once {direction} at"
    result = against(plan.targets.get(f"s3_{direction}"), what, joint_rate(runs), "gbytes_s", "s3.slow")
    if not result.code and (broken := [f"{host}: {run['error']}" for host, run in entries.items() if "error" in run]):
        return replace(left_out(f"{result.message}, but {'; '.join(broken)}"), measured=result.measured)
    return result


def wrong_secret(plan: Plan, evidence: Evidence, _: str) -> Result:
    """Judge the uploads with a wrong secret. A refusal counts only where the right secret is accepted."""
    endpoints = found(evidence, "s3-wrong-secret").get("endpoints")
    if not endpoints:
        raise CannotCheckError("no upload was tried")
    answers = [
        (endpoint, words, statuses.get(f"wrong {form}"), statuses.get(f"right {form}"))
        for endpoint, statuses in endpoints.items()
        for form, words in UPLOADS.items()
    ]
    if taken := [f"{endpoint} takes {words}" for endpoint, words, wrong, _right in answers if wrong == 200]:
        return failed("s3.wrong_secret", f"with a wrong secret, {'; '.join(taken)}")
    for endpoint, words, wrong, right in answers:
        if isinstance(right, int) and right != 200:
            return failed("s3.right_secret", f"{endpoint} answers HTTP {right} to {words} with the right secret")
        if (wrong, right) != (403, 200):
            raise CannotCheckError(
                f"{words} to {endpoint} ended with {wrong} for a wrong secret, and {right} for the right one"
            )
    return passed(f"a wrong secret is refused, plain and with an unsigned trailer, at {', '.join(endpoints)}")


def isolation(plan: Plan, evidence: Evidence, access_key: str) -> Result:
    assert plan.s3
    (user,) = (user for user in plan.s3.users if user.access_key == access_key)
    entry = found(evidence, f"s3-isolation/{access_key}")
    if "no_key" in entry:
        if plan.mode("minio") == "external":
            return not_applicable("the site does not hold this team's key to the external service")
        raise CannotCheckError(entry["no_key"])
    statuses = entry["statuses"]
    for bucket in plan.s3.buckets:
        allowed = bucket in user.writes + user.reads
        if statuses.get(bucket) not in (200, 403):
            raise CannotCheckError(f"listing {bucket} ended with {statuses.get(bucket)}")
        if allowed != (statuses[bucket] == 200):
            return failed("s3.isolation", f"{'cannot' if allowed else 'can'} list the bucket {bucket}")
    return passed("lists its own buckets, and is refused at every other")


def _clients(plan: Plan) -> list[str]:
    return [host.name for host in plan.in_service()] if plan.s3 else []


def _service(plan: Plan) -> list[str]:
    return ["s3"] if plan.s3 else []


def _teams(plan: Plan) -> list[str]:
    return [user.access_key for user in plan.s3.users if user.access_key != VALIDATION] if plan.s3 else []


CHECKS = [
    on_each_host("s3-server", server, "minio"),
    Check("s3-round-trip", ("minio",), ("s3-round-trip",), _clients, round_trip),
    Check(
        "s3-write", ("minio", "benchmarks"), ("s3-throughput",), _service, partial(throughput, "write"), needs_all=True
    ),
    Check(
        "s3-read", ("minio", "benchmarks"), ("s3-throughput",), _service, partial(throughput, "read"), needs_all=True
    ),
    Check("s3-wrong-secret", ("minio",), ("s3-wrong-secret",), _service, wrong_secret),
    Check("s3-isolation", ("minio",), ("s3-isolation",), _teams, isolation),
]
