from support.loopback_s3 import ROOT_KEY, ROOT_USER

from rackwright.toolchain.downloads import program


def module_arguments(pool, **given):
    """What the role gives the module minio, for the pool's first server."""
    return {
        "mc": program("mc"),
        "address": pool.addresses[0],
        "ca_file": pool.ca_file,
        "root_user": ROOT_USER,
        "root_password": ROOT_KEY,
        "wait_seconds": 90,
        **given,
    }
