"""rwmeta volumes erase, erasures and drop-erased."""

import os

from rwmeta import api, login
from rwmeta.cli.common import Group, Run, number, option, say
from rwmeta.errors import RwmetaError, needs_extra

group = Group("volumes")


def tombstone(entry: api.Tombstone) -> str:
    what = " ".join(filter(None, [entry.volume, f"version {entry.version}" if entry.version else None, entry.path]))
    return f"{entry.time:%Y-%m-%d %H:%M} UTC {entry.by} erased {what}: {entry.reason}"


def derived_lines(derived: api.Derived) -> list[str]:
    lines = [
        f"  {version.kind} {version.name} version {version.version}"
        + (f", {version.stage}" if version.kind == "model" else "")
        + (", stale" if version.stale else "")
        for version in derived.versions
    ]
    lines += [f"  builds of other teams: {derived.other_teams_builds}"] if derived.other_teams_builds else []
    return ["Derived from it:", *lines] if lines else ["No version was derived from it."]


def _shares(title: str, shares: list[api.Share]) -> list[str]:
    lines = [
        f"  {share.volume} version {share.version}: {share.example}"
        + (f" and {share.files - 1:,} more" if share.files > 1 else "")
        for share in shares
    ]
    return [title, *lines] if lines else []


def _drop_on_cluster(run: Run) -> str | None:
    """Return why the caches on the cluster may still have the files."""
    if os.environ.get("RWMETA_TEAM_FOLDER") or run.client._is_laptop:
        return None
    if os.environ.get("RWMETA_URL") or not (person := login.current(run.client.home)):
        return "this command has no login to a cluster"
    try:
        with needs_extra("cluster", "that"):
            from rwmeta.jobs.cluster import Cluster
            from rwmeta.jobs.submit import drop_erased
        say("Erased. A job now drops the files from the team's caches on the cluster.")
        return drop_erased(Cluster(person), person, say)
    except RwmetaError as error:
        return str(error)


@group.command(
    "erase",
    option("--name", "the volume", required=True),
    option("--path", "a file or a folder, whose bytes go from every volume of the team; default: whole versions"),
    option("--version", "default: every version", type=number),
    option("--reason", "it stays on record", required=True),
    option("--yes", "erase for good; without it, only show what would go", action="store_true"),
)
def erase(run: Run) -> None:
    """Erase a file, a version or a volume for good, and mark what was derived from it as stale."""
    result = run.client.erase(run.name, path=run.path, version=run.version, reason=run.reason, dry_run=not run.yes)
    if result.done and (cause := _drop_on_cluster(run)):
        result.beyond_reach.append(f"other caches on a cluster, until their next use: {cause}")
    run.show(
        result,
        *_shares("Erased from:" if result.done else "Would be erased from:", result.erased),
        f"Blobs {'deleted' if result.done else 'to delete'}: {result.blobs:,}",
        *_shares("Some of the bytes stay in these versions. With --path they go there too:", result.kept),
        *derived_lines(result.derived),
        "Beyond reach:",
        *(f"  {place}" for place in result.beyond_reach),
        *([] if result.done else ["Nothing was erased. Add --yes to erase it for good."]),
    )


@group.command("erasures")
def erasures(run: Run) -> None:
    """List who erased what, and why."""
    run.show_each(run.client.erasures(), tombstone, "No erasures.")


@group.command("drop-erased")
def drop_erased(run: Run) -> int:
    """Drop erased files from this cache, and from all in RWMETA_TEAM_FOLDER. Exit 1 if one is out of reach."""
    left = run.client.drop_erased(everyones=True)
    run.show({"left": left}, *[f"You may not change {path}" for path in left] or ["The caches hold no erased file."])
    return int(bool(left))
