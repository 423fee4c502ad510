"""The first converge of three real MinIO servers, which reach each other through their proxies. It needs root."""

import pytest
from ansible_collections.rackwright.cluster.plugins.module_utils.node import Work
from ansible_collections.rackwright.cluster.plugins.modules import minio
from s3_tools import module_arguments
from support import loopback_s3

pytestmark = pytest.mark.full


@pytest.fixture
def servers(tmp_path):
    """The module's arguments for each server."""
    wanted = {
        "buckets": [{"name": "kept", "versioning": True, "lock_mode": "governance", "lock_days": 1}],
        "users": [{"name": "tester", "writes": ["kept"], "reads": []}],
        "keys": {"tester": "user-key"},
    }
    with loopback_s3.pool(tmp_path, servers=3) as pool:
        yield [module_arguments(pool, address=address, **wanted) for address in pool.addresses]


@pytest.mark.parametrize("start", range(5))  # MinIO draws the moment at random.
def test_buckets_are_made_after_the_last_clean_up_and_every_server_knows_them(tmp_path, servers, start):
    def folders():
        return {path: path.stat().st_ino for path in tmp_path.glob("*/.minio.sys/tmp")}

    class Watching(Work):
        def change(self, what, before, after):
            if what == "bucket kept":
                self.folders = folders()
            return super().change(what, before, after)

    minio.converge(servers[0], first := Watching(check_mode=False))
    for params in servers:
        minio.converge(params, again := Work(check_mode=False))
        assert again.diffs == []
    assert len(first.folders) == 6
    assert folders() == first.folders
