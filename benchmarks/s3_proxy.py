"""What MinIO's proxy costs in S3 throughput: boto3 with its defaults, through the proxy and straight to MinIO.

    sudo scripts/rackwright exec -- python benchmarks/s3_proxy.py [SERVERS [ROUNDS]]

Two pools run on loopback, one of them behind proxies, and take turns. Clients, proxies and servers share this machine's
cores and no link holds them back, so the ratio is that of a site whose processors are the limit.
"""

import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from support import loopback_s3

STREAMS, SECONDS = 4, 1.5
SIZES = {"8 MiB": 8 * 2**20, "64 KiB": 64 * 2**10}
MOST_COST = 0.15


def connect(pool: loopback_s3.Pool) -> list[Any]:
    """Return a client for each stream, once the pool has a bucket."""
    addresses = [pool.addresses[stream % len(pool.ports)] for stream in range(STREAMS)]
    clients = [pool.client(loopback_s3.ROOT_USER, loopback_s3.ROOT_KEY, address) for address in addresses]
    time.sleep(20)  # New servers format their drives, and find each other's.
    clients[0].create_bucket(Bucket="load")
    return clients


def rate(clients: list[Any], direction: str, body: bytes) -> float:
    """Return the bytes per second of all streams together."""
    started = time.monotonic()

    def stream(number: int) -> int:
        client, place, moved = clients[number], {"Bucket": "load", "Key": str(number)}, 0
        while not moved or time.monotonic() < started + SECONDS:
            if direction == "write":
                client.put_object(**place, Body=body)
            else:
                client.get_object(**place)["Body"].read()
            moved += len(body)
        return moved

    with ThreadPoolExecutor(STREAMS) as threads:
        return sum(threads.map(stream, range(STREAMS))) / (time.monotonic() - started)


def main(servers: int = 3, rounds: int = 7) -> bool:
    os.environ |= {"AWS_EC2_METADATA_DISABLED": "true", "no_proxy": "*"}
    met = True
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        direct = connect(stack.enter_context(loopback_s3.pool(folder / "direct", servers, proxied=False)))
        proxied = connect(stack.enter_context(loopback_s3.pool(folder / "proxied", servers)))
        for name, size in SIZES.items():
            body = os.urandom(size)
            for direction in ("write", "read"):
                pairs = [(rate(direct, direction, body), rate(proxied, direction, body)) for _ in range(rounds)]
                ratios = [through / straight for straight, through in pairs]
                ratio = statistics.median(ratios)
                met &= ratio >= 1 - MOST_COST
                print(
                    f"{direction} {name}: {ratio:.2f} of {statistics.median(pair[0] for pair in pairs) / 1e6:.0f} MB/s "
                    f"(rounds from {min(ratios):.2f} to {max(ratios):.2f})"
                )
    print(f"The aim is a cost under {MOST_COST:.0%}: {'met' if met else 'missed'}")
    return met


if __name__ == "__main__":
    sys.exit(not main(*map(int, sys.argv[1:])))
