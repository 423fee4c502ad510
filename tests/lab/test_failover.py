"""The loss of a management node, as the teams see it."""

import itertools
import json
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event

import pytest
import requests
from botocore.exceptions import BotoCoreError, ClientError
from lab_tools import converge, kubectl, lab, on, primary, until, validate
from user_tools import SEARCH

pytestmark = pytest.mark.full
PLANES, MLFLOW = ("mgmt01", "mgmt02", "mgmt03"), "/api/2.0/mlflow"


def nodes_of(service):
    pods = json.loads(kubectl(f"-n{service}", "get", "pods", f"-lapp.kubernetes.io/name={service}", "-ojson").stdout)
    return [pod["spec"]["nodeName"] for pod in pods["items"] if "deletionTimestamp" not in pod["metadata"]]


def worst_node_to_lose():
    """It gets the shared address and the primary, beside a pod of each service."""
    for service in (service for service in ("mlflow", "metadata") if len(set(nodes_of(service))) < 2):
        kubectl(f"-n{service}", "rollout", "restart", f"deployment/{service}")
        kubectl(f"-n{service}", "rollout", "status", f"deployment/{service}", "--timeout=300s")
    victim = min(set(nodes_of("mlflow")) & set(nodes_of("metadata")))
    others = [name for name in PLANES if name != victim]
    patronictl = "patronictl --config-file=/etc/patroni/config.yml"
    while primary() != victim:  # Only the synchronous standby can take over, and the other becomes that if it stops.
        (other,) = set(others) - {primary()}
        on(other, "systemctl stop patroni")
        until(
            lambda: "Successfully" in on(victim, f"{patronictl} switchover --candidate={victim} --force", False),
            every=3,
        )
        on(other, "systemctl start patroni")
    for name in others:
        on(name, "systemctl stop keepalived")
    until(lambda: on(victim, "ip address show to 10.77.0.10"))
    for name in others:
        on(name, "systemctl start keepalived")
    until(
        lambda: on(victim, f"{patronictl} list").count("streaming") == 2 and "Sync" in on(victim, f"{patronictl} list")
    )
    return victim


def test_no_acknowledged_write_is_lost_with_the_primarys_node_which_then_rejoins(vision, mended, tmp_path):
    victim, prefix, acknowledged, stop = worst_node_to_lose(), uuid.uuid4().hex, [], Event()

    def write(name):
        return vision.ask("mlflow", f"{MLFLOW}/experiments/create", method="POST", json={"name": name}, timeout=10).ok

    def keep_writing():
        for name in (
            f"{prefix}-{number}" for number in itertools.takewhile(lambda _: not stop.is_set(), itertools.count())
        ):
            with suppress(requests.RequestException):
                acknowledged.extend([name] if write(name) else [])
            time.sleep(0.1)

    trials = {
        "registry": lambda: vision.ask("registry", "/v2/", timeout=3).ok,
        "s3": lambda: vision.s3().list_buckets(),
        "metadata": lambda: vision.ask("metadata", "/v1/volumes", timeout=10).ok,
        "mlflow": lambda: write(uuid.uuid4().hex),
    }

    def seconds_until_back(service):
        while time.monotonic() - started < 400:
            with suppress(requests.RequestException, BotoCoreError, ClientError):
                if trials[service]():
                    return round(time.monotonic() - started)
            time.sleep(1)
        return None

    with ThreadPoolExecutor(5) as pool:
        writer = pool.submit(keep_writing)
        try:
            until(lambda: len(acknowledged) > 20)
            started = time.monotonic()
            lab("power", victim, "off")
            back = dict(zip(trials, pool.map(seconds_until_back, trials), strict=True))
        finally:
            stop.set()
        writer.result()
    print(f"{len(acknowledged)} writes were acknowledged. Seconds until each service answered: {back}")
    assert all(seconds is not None for seconds in back.values()), back
    lab("mend")
    until(lambda: vision.ask("mlflow", SEARCH).ok)
    query = {"max_results": 5000, "filter": f"name LIKE '{prefix}-%'"}
    stored = vision.ask("mlflow", f"{MLFLOW}/experiments/search", method="POST", json=query).json()["experiments"]
    assert set(acknowledged) <= {experiment["name"] for experiment in stored}
    assert primary() != victim
    assert validate(tmp_path, "-k", "postgresql")[::2] == (0, set())
    assert converge("--tags=postgresql").changed == {}
