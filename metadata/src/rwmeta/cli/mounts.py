"""The commands of `rwmeta volumes` that mount a version."""

import argparse
from pathlib import Path

from rwmeta import limits
from rwmeta.cli.common import NAME, VERSION, Group, Run, bounded, option
from rwmeta.errors import Invalid

group = Group()
_FLAG = {"action": "store_true"}


@group.command(
    "mount",
    NAME,
    VERSION,
    option("--rehash", "read every cached file again", **_FLAG),
    option("--lazy", "mount it at once, and fetch each file when it is first read", **_FLAG),
    option("--to", "with --lazy: a new or empty folder", type=Path),
    option(
        "--cache-gib",
        f"with --lazy: the most that its cache holds; default: {limits.LAZY_CACHE_BYTES >> 30}",
        type=bounded(float, limits.LEAST_LAZY_CACHE_BYTES / 2**30, 2**20),
    ),
    option("--foreground", "with --lazy: serve it from this process, as under systemd", **_FLAG),
    option("--detach", argparse.SUPPRESS, **_FLAG),
)
def mount(run: Run) -> None:
    """Print the path of a read-only folder that holds a version."""
    if not run.lazy:
        if run.to or run.cache_gib or run.foreground:
            raise Invalid("--to, --cache-gib and --foreground need --lazy")
        folder = run.client.mount(run.name, run.version, rehash=run.rehash)
        run.show({"path": folder}, str(folder))
        return
    from rwmeta.lazy import mounts

    if not run.to:
        raise Invalid("--lazy needs --to")
    gib = run.cache_gib or limits.LAZY_CACHE_BYTES / 2**30
    if run.foreground:
        mounts.serve(run.client, run.name, run.version, run.to, int(gib * 2**30), run.detach)
        return
    version = [f"--version={run.version}"] if run.version else []
    mounts.start([f"--name={run.name}", f"--to={run.to}", f"--cache-gib={gib}", *version])
    run.show({"path": run.to.absolute()}, str(run.to.absolute()))


@group.command("unmount", option("folder", "where it is mounted", type=Path, metavar="DIR"))
def unmount(run: Run) -> None:
    """End a lazy mount."""
    from rwmeta.lazy import mounts

    mounts.unmount(run.folder)
    run.show({"path": run.folder.absolute()}, f"Unmounted {run.folder}")
