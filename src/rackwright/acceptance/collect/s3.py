"""Exercises S3 from the nodes. The controller only signs the requests."""

import base64
import hashlib
import secrets
import zlib
from collections.abc import Callable
from typing import Any

import boto3
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials

from rackwright.acceptance.collect.collector import Collector
from rackwright.adapters.remote import common_start, in_parallel
from rackwright.base.errors import UsageError
from rackwright.plan.s3 import PORT, VALIDATION, S3Service
from rackwright.state.secrets import MissingSecretError, with_access_key

CLIENTS = 4
STREAMS = 4
REGION = "us-east-1"
OPERATIONS = {"PUT": "put_object", "GET": "get_object", "DELETE": "delete_object"}


def _service(collector: Collector) -> S3Service:
    assert collector.plan.s3
    return collector.plan.s3


def _credentials(collector: Collector, access_key: str) -> tuple[str, str]:
    (user,) = (user for user in _service(collector).users if user.access_key == access_key)
    given, _, key = with_access_key(collector.plan, user.secret, collector.secret(user.secret)).rpartition(":")
    return given, key


def signer(collector: Collector, access_key: str, endpoint: str) -> Callable[..., str]:
    client = boto3.session.Session(*_credentials(collector, access_key), region_name=REGION).client(
        "s3", endpoint_url=endpoint, config=Config(signature_version="s3v4", s3={"addressing_style": "path"})
    )
    lifetime = 300 + collector.plan.cluster.validation.seconds
    return lambda operation, **params: str(client.generate_presigned_url(operation, params, ExpiresIn=lifetime))


def _clients(collector: Collector) -> list[str]:
    """The hosts that answer, GPU nodes first: they are the real clients, and no servers."""
    hosts = [host for host in collector.facts if not collector.obstacle(host)]
    if not hosts:
        raise UsageError("no node can be reached")
    return sorted(hosts, key=lambda host: collector.plan.hosts[host].role != "gpu")


def _endpoints(collector: Collector) -> list[str]:
    """The address of each server that answers, or else that of the service."""
    service = _service(collector)
    live = [
        name for host, name in service.servers.items() if collector.facts.get(host, {}).get("s3_server", {}).get("live")
    ]
    return [f"https://{name}:{PORT}" for name in live] or [service.endpoint]


def round_trip(collector: Collector) -> dict[str, Any]:
    sign = signer(collector, VALIDATION, _service(collector).endpoint)

    def probe(host: str) -> dict[str, Any]:
        urls = {method: sign(call, Bucket=VALIDATION, Key=f"{host}/round-trip") for method, call in OPERATIONS.items()}
        return collector.obstacle(host) or collector.remote.probe(host, "s3", 120, step="round_trip", urls=urls)

    return {f"s3-round-trip/{host}": entry for host, entry in in_parallel(probe, collector.facts).items()}


def throughput(collector: Collector) -> dict[str, Any]:
    clients = [h for h in _clients(collector) if not collector.load_obstacle(h)][:CLIENTS]
    if not clients:
        return {"s3-throughput": {"error": "every node is left alone", "left_alone": True}}
    # Clients take the first address of the service's name, so the streams are spread by hand.
    signers = [signer(collector, VALIDATION, endpoint) for endpoint in _endpoints(collector)]
    seconds = collector.plan.cluster.validation.seconds

    def urls(host: str, method: str) -> list[str]:
        first = clients.index(host) * STREAMS
        return [
            signers[(first + stream) % len(signers)](OPERATIONS[method], Bucket=VALIDATION, Key=f"{host}/load-{stream}")
            for stream in range(STREAMS)
        ]

    def load(method: str) -> dict[str, Any]:
        settings = {"step": "load", "method": method, "seconds": seconds, "start_at": common_start(len(clients))}
        return in_parallel(
            lambda h: collector.remote.probe(h, "s3", seconds + 120, urls=urls(h, method), **settings), clients
        )

    def clean(host: str) -> None:
        collector.remote.probe(
            host, "s3", 120, step="statuses", method="DELETE", urls=dict(enumerate(urls(host, "DELETE")))
        )

    try:
        return {"s3-throughput": {"clients": clients, "write": load("PUT"), "read": load("GET")}}
    finally:
        in_parallel(clean, clients)


def _uploads(url: str, access_key: str, secret: str) -> dict[str, dict[str, Any]]:
    """Sign one small upload in two forms. The second is what the AWS libraries send by default."""
    body = b"rackwright"
    checksum = base64.b64encode(zlib.crc32(body).to_bytes(4, "big")).decode()
    trailer = {
        "X-Amz-Content-SHA256": "STREAMING-UNSIGNED-PAYLOAD-TRAILER",
        "Content-Encoding": "aws-chunked",
        "X-Amz-Trailer": "x-amz-checksum-crc32",
        "X-Amz-Decoded-Content-Length": str(len(body)),
    }
    forms = {
        "plain": ({"X-Amz-Content-SHA256": hashlib.sha256(body).hexdigest()}, body.decode()),
        "trailer": (trailer, f"{len(body):x}\r\n{body.decode()}\r\n0\r\nx-amz-checksum-crc32:{checksum}\r\n\r\n"),
    }
    uploads = {}
    for form, (headers, text) in forms.items():
        request = AWSRequest("PUT", url, headers)
        SigV4Auth(Credentials(access_key, secret), "s3", REGION).add_auth(request)
        uploads[form] = {"url": url, "headers": dict(request.headers), "body": text}
    return uploads


def wrong_secret(collector: Collector) -> dict[str, Any]:
    access_key, secret = _credentials(collector, VALIDATION)
    key, endpoints = "wrong-secret", _endpoints(collector)
    uploads = {
        endpoint: {
            f"{kind} {form}": upload
            for kind, used in (("wrong", secrets.token_hex(20)), ("right", secret))
            for form, upload in _uploads(f"{endpoint}/{VALIDATION}/{key}", access_key, used).items()
        }
        for endpoint in endpoints
    }
    delete = signer(collector, VALIDATION, endpoints[0])("delete_object", Bucket=VALIDATION, Key=key)
    for host in _clients(collector)[:CLIENTS]:  # One node's own trouble says nothing of the service.
        entry = collector.remote.probe(host, "s3", 300, step="uploads", uploads=uploads, delete=delete)
        statuses = [status for answers in entry.get("endpoints", {}).values() for status in answers.values()]
        if any(isinstance(status, int) for status in statuses):
            break
    return {"s3-wrong-secret": entry}


def isolation(collector: Collector) -> dict[str, Any]:
    service, clients = _service(collector), _clients(collector)[:CLIENTS]
    found = {}
    for user in service.users:
        if user.access_key == VALIDATION:
            continue
        try:
            sign = signer(collector, user.access_key, service.endpoint)
        except MissingSecretError as error:
            found[f"s3-isolation/{user.access_key}"] = {"no_key": str(error)}
            continue
        urls = {bucket: sign("list_objects_v2", Bucket=bucket, MaxKeys=0) for bucket in service.buckets}
        for host in clients:  # One node's own trouble says nothing of the team's rights.
            entry = collector.remote.probe(host, "s3", 120, step="statuses", method="GET", urls=urls)
            found[f"s3-isolation/{user.access_key}"] = entry
            if "error" not in entry and all(isinstance(status, int) for status in entry["statuses"].values()):
                break
    return found
