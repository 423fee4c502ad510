#!/usr/bin/python
"""MinIO's buckets, users and policies."""

import json
import math
import ssl
import tempfile
import time
import urllib.request
from typing import Any

from ..module_utils.node import RefusalError, Work, main, run
from ..module_utils.waiting import polls

DOCUMENTATION = """
module: minio
short_description: Converge MinIO's buckets, users and policies
description:
  - Each user gets the policy rackwright-NAME and no other. One who is no longer listed is removed.
  - A bucket is never deleted. One that is not listed is reported.
  - Servers that hold no bucket yet are restarted before they get their first.
options:
  mc: {description: The path of MinIO's client., type: path, required: true}
  address: {description: The server as HOST:PORT., type: str, required: true}
  ca_file: {description: The certificate that the server's must come from., type: path, required: true}
  root_user: {description: The administrator., type: str, required: true}
  root_password: {description: The administrator's key., type: str, required: true}
  buckets: {description: "Entries of name, versioning, lock_mode and lock_days.", type: list, elements: dict}
  users: {description: "Entries of name, writes, reads and metrics.", type: list, elements: dict}
  keys: {description: Each user's secret key., type: dict, default: {}}
  wait_seconds: {description: How long to wait for a quorum of servers., type: int, default: 120}
"""
EXAMPLES = """
- name: Make a bucket and a user who writes to it
  rackwright.cluster.minio:
    mc: /usr/local/bin/mcli
    address: mgmt01.example.com:9000
    ca_file: /etc/minio/certs/CAs/site.crt
    root_user: root
    root_password: "{{ root_password }}"
    buckets: [{name: datasets, versioning: true}]
    users: [{name: loader, writes: [datasets], reads: []}]
    keys: {loader: "{{ loader_key }}"}
  run_once: true
"""

BUCKET = {
    "name": {"type": "str", "required": True},
    "versioning": {"type": "bool", "default": False},
    "lock_mode": {"type": "str", "choices": ["governance", "compliance"]},
    "lock_days": {"type": "int"},
}
USER = {
    "name": {"type": "str", "required": True},
    "writes": {"type": "list", "elements": "str", "default": []},
    "reads": {"type": "list", "elements": "str", "default": []},
    "metrics": {"type": "bool", "default": False},
}
ARGUMENTS = {
    "mc": {"type": "path", "required": True},
    "address": {"type": "str", "required": True},
    "ca_file": {"type": "path", "required": True},
    "root_user": {"type": "str", "required": True},
    "root_password": {"type": "str", "required": True, "no_log": True},
    "buckets": {"type": "list", "elements": "dict", "default": [], "options": BUCKET},
    "users": {"type": "list", "elements": "dict", "default": [], "options": USER},
    "keys": {"type": "dict", "default": {}, "no_log": True},
    "wait_seconds": {"type": "int", "default": 120},
}
PREFIX = "rackwright-"
# A server looks every 15 seconds for the drives of those that started after it, and no health call shows that it lacks
# them. Until it has them it can miss a new bucket's versioning and lock.
_DRIVE_ROUND_SECONDS = 17
# No action here lets a team change versioning, shorten a retention or open its bucket to others.
_READ = [
    "GetBucketLocation",
    "GetBucketVersioning",
    "GetBucketObjectLockConfiguration",
    "ListBucket",
    "ListBucketVersions",
]
_READ += ["GetObject", "GetObjectVersion", "GetObjectTagging", "GetObjectRetention", "GetObjectLegalHold"]
_WRITE = ["PutObject", "PutObjectTagging", "DeleteObject", "DeleteObjectVersion"]
_WRITE += ["AbortMultipartUpload", "ListBucketMultipartUploads", "ListMultipartUploadParts"]


class Client:
    """Runs mc. Keys reach it in its environment or on its standard input, never as arguments."""

    def __init__(self, params: dict[str, Any], folder: str) -> None:
        self.params, self.folder = params, folder

    def __call__(self, *arguments: str, stdin: str = "", login: str = "") -> list[dict[str, Any]]:
        params = self.params
        login = login or f"{params['root_user']}:{params['root_password']}"
        env = {
            "MC_HOST_s3": f"https://{login}@{params['address']}",
            "SSL_CERT_FILE": params["ca_file"],
            "no_proxy": "*",
        }
        done = run([params["mc"], "--json", "--config-dir", self.folder, *arguments], stdin=stdin, env=env)
        return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]


def _trouble(params: dict[str, Any], seconds: int) -> str | None:
    """Wait until the server can take writes. Return what stood in the way if it never could."""
    for _ in polls(seconds):
        try:
            tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=params["ca_file"]))
            opener = urllib.request.build_opener(tls, urllib.request.ProxyHandler({}))
            opener.open(f"https://{params['address']}/minio/health/cluster", timeout=10).close()
            return None
        except OSError as error:
            trouble = str(error)
    return trouble


def _lagging(mc: Client, started_after: float) -> str | None:
    """Say why this server is not ready, or which it does not see online in a process that began after this moment."""
    asked = time.monotonic()
    (answer,) = mc("admin", "info", "s3")  # It exits with 0 even if no server answers.
    lagging = [
        f"{server['endpoint']} is {'not restarted' if server['state'] == 'online' else server['state']}"
        for server in answer["info"].get("servers", [])
        if server["state"] != "online" or asked - server.get("uptime", 0) < started_after
    ]
    return answer.get("error") or ", ".join(lagging) or _trouble(mc.params, 0)


def _await(mc: Client, started_after: float = -math.inf) -> None:
    for _ in polls(mc.params["wait_seconds"], 0.5):
        if not (trouble := _lagging(mc, started_after)):
            return
    raise RefusalError(
        f"a new MinIO needs all its servers. At {mc.params['address']}: {trouble}. See `journalctl -u minio`."
    )


def _restart(mc: Client) -> None:
    """Leave behind the start that formatted the drives.

    In that start each server empties its temporary folder up to a second after it says that it is ready, and a write
    under way fails with IncompleteBody. If the write makes a bucket, the bucket stays without its lock. If it is
    MinIO's own first one, that server never loads its users. A later start empties the folder before it serves.
    """
    _await(mc)
    addresses = [server["endpoint"] for server in mc("admin", "info", "s3")[0]["info"]["servers"]]
    began = time.monotonic()
    mc("admin", "service", "restart", "s3")
    if len(addresses) == 1:
        _await(mc, began)
        return
    for address in addresses:
        _await(Client({**mc.params, "address": address}, mc.folder), began)
    time.sleep(_DRIVE_ROUND_SECONDS)


def policy_for(user: dict[str, Any]) -> dict[str, Any]:
    statements = [
        {
            "Effect": "Allow",
            "Action": [f"s3:{action}" for action in actions],
            "Resource": [f"arn:aws:s3:::{bucket}{objects}" for bucket in buckets for objects in ("", "/*")],
        }
        for actions, buckets in ((_READ + _WRITE, user["writes"]), (_READ, user["reads"]))
        if buckets
    ]
    statements += [{"Effect": "Allow", "Action": ["admin:Prometheus"]}] if user.get("metrics") else []
    nothing = {"Effect": "Deny", "Action": ["s3:*"], "Resource": ["arn:aws:s3:::*"]}
    return {"Version": "2012-10-17", "Statement": statements or [nothing]}


def _canonical(policy: dict[str, Any]) -> str:
    """MinIO keeps a statement's lists as sets, and returns them in any order."""
    statements = [{k: sorted(v) if isinstance(v, list) else v for k, v in s.items()} for s in policy["Statement"]]
    return "\n".join(sorted(json.dumps(statement, indent=1, sort_keys=True) for statement in statements))


def _converge_bucket(mc: Client, work: Work, bucket: dict[str, Any], exists: bool) -> None:
    name, target, locked = bucket["name"], f"s3/{bucket['name']}", bool(bucket["lock_mode"])
    if not exists:
        if not work.change(f"bucket {name}", "", json.dumps(bucket)):
            return
        mc("mb", *(["--with-lock"] if locked else []), target)
    (state,) = mc("stat", target)
    lock = state["ObjectLock"]
    if locked and not lock["enabled"]:
        raise RefusalError(f"bucket {name} was made without object lock, which cannot be added. Use a new bucket.")
    versioned = bool(bucket["versioning"] or lock["enabled"])  # A lock needs versions.
    found = state["Versioning"]["status"] or "Off"
    if versioned != (found == "Enabled") and work.change(
        f"versioning of {name}", found, "Enabled" if versioned else "Suspended"
    ):
        mc("version", "enable" if versioned else "suspend", target)
    found = f"{lock['mode']} {lock['validity']}" if lock["mode"] else "none"
    wanted = f"{bucket['lock_mode'].upper()} {bucket['lock_days']}DAYS" if locked else "none"
    if found != wanted and work.change(f"default retention of {name}", found, wanted):
        verb = (
            ["set", "--default", bucket["lock_mode"], f"{bucket['lock_days']}d"] if locked else ["clear", "--default"]
        )
        mc("retention", *verb, target)
    # A bucket policy would open it to callers with no key.
    if state["Policy"]["type"] != "none" and work.change(
        f"anonymous access to {name}", state["Policy"]["type"], "none"
    ):
        mc("anonymous", "set", "none", target)


def _key_works(mc: Client, name: str, key: str) -> bool:
    try:
        mc("ls", "s3", login=f"{name}:{key}")
    except RefusalError as error:
        return "SignatureDoesNotMatch" not in str(error)
    return True


def _converge_user(
    mc: Client, work: Work, user: dict[str, Any], key: str, found: dict[str, Any], policies: set[str]
) -> None:
    name, policy, wanted = user["name"], PREFIX + user["name"], policy_for(user)
    current = (
        _canonical(mc("admin", "policy", "info", "s3", policy)[0]["policyInfo"]["Policy"]) if policy in policies else ""
    )
    if current != _canonical(wanted) and work.change(f"policy {policy}", current, _canonical(wanted)):
        mc("admin", "policy", "create", "s3", policy, "/dev/stdin", stdin=json.dumps(wanted))
    state = found.get("userStatus", "absent")
    if state == "enabled" and not _key_works(mc, name, key):
        state = "enabled, with another key"
    if state != "enabled" and work.change(f"user {name}", state, "enabled"):
        mc("admin", "user", "add", "s3", stdin=f"{name}\n{key}\n")
    attached = set(filter(None, found.get("policyName", "").split(",")))
    if attached != {policy} and work.change(f"policies of {name}", "\n".join(sorted(attached)), policy):
        for verb, names in (("attach", {policy} - attached), ("detach", attached - {policy})):
            if names:
                mc("admin", "policy", verb, "s3", *names, "--user", name)


def _converge_all(mc: Client, params: dict[str, Any], work: Work) -> None:
    present = {entry["key"].rstrip("/") for entry in mc("ls", "s3")}
    if params["buckets"] and not present and work.change("MinIO", "without a bucket", "restarted"):
        _restart(mc)
    for bucket in params["buckets"]:
        _converge_bucket(mc, work, bucket, bucket["name"] in present)
    for name in sorted(present - {bucket["name"] for bucket in params["buckets"]}):
        work.warnings.append(f"Bucket {name} is not in the description. It is kept.")

    users = {entry["accessKey"]: entry for entry in mc("admin", "user", "list", "s3")}
    policies = {entry["policy"] for entry in mc("admin", "policy", "list", "s3")}
    for user in params["users"]:
        _converge_user(mc, work, user, params["keys"][user["name"]], users.get(user["name"], {}), policies)
    ours = {policy.removeprefix(PREFIX) for policy in policies if policy.startswith(PREFIX)}
    for name in sorted(ours - {user["name"] for user in params["users"]}):
        if work.change(f"user {name}", "present", "removed, with its policy"):
            if name in users:
                mc("admin", "user", "remove", "s3", name)
            mc("admin", "policy", "remove", "s3", PREFIX + name)


def converge(params: dict[str, Any], work: Work) -> None:
    if keyless := [user["name"] for user in params["users"] if not params["keys"].get(user["name"])]:
        raise RefusalError(f"no key was given for {', '.join(keyless)}")
    if trouble := _trouble(params, 0 if work.check_mode else params["wait_seconds"]):
        if not work.check_mode:
            raise RefusalError(f"MinIO at {params['address']} takes no writes: {trouble}. See `journalctl -u minio`.")
        names = [f"{kind} {entry['name']}" for kind in ("bucket", "user") for entry in params[f"{kind}s"]]
        work.change("MinIO", "not known, since it does not answer", "\n".join(names))
        return
    with tempfile.TemporaryDirectory() as folder:
        _converge_all(Client(params, folder), params, work)


if __name__ == "__main__":
    main(ARGUMENTS, converge)
