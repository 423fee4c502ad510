"""The commands of `rwmeta volumes` that make a version without its whole folder."""

from pathlib import Path

from rwmeta.cli.common import VERSION, Group, Run, option, which
from rwmeta.cli.parts import PART, chosen_paths
from rwmeta.cli.volumes import FOLLOW_LINKS, show_version
from rwmeta.client.compose import Source

group = Group()
_NAME = option("--name", "the volume that gets the new version", required=True)
_TO = option("--to", "the folder of the volume that the files go to; . is its top", required=True)


def _source(text: str) -> Source:
    named, has_folder, folder = text.partition("=")
    volume, has_version, version = named.partition("@")
    return Source(volume, which(version) if has_version else None, folder if has_folder else ".")


@group.command("add", _NAME, option("--path", "a folder or a file", type=Path, required=True), _TO, FOLLOW_LINKS)
def add(run: Run) -> None:
    """Make a new version from the latest and a folder's files, which replace those of the same path."""
    show_version(run, run.client.add(run.name, run.path, run.to, follow_links=run.follow_links))


@group.command("import", _NAME, option("--from", "s3://BUCKET/PREFIX", required=True, dest="url"), _TO)
def import_s3(run: Run) -> None:
    """Add the objects under an S3 prefix, with the AWS_* variables or profile that `aws` would use."""
    show_version(run, run.client.import_s3(run.name, run.url, run.to))


@group.command("remove", _NAME, *PART)
def remove(run: Run) -> None:
    """Make a new version from the latest, without some files. Older versions keep them."""
    with chosen_paths(run, run.client._teams_latest(run.name)) as paths:
        show_version(run, run.client.remove(run.name, paths, run.match))


@group.command("subset", _NAME, option("--from", "the volume to take from", required=True, dest="of"), VERSION, *PART)
def subset(run: Run) -> None:
    """Make a version of some of another's files."""
    source = run.client.version(run.of, run.version)
    with chosen_paths(run, source) as paths:
        show_version(run, run.client.subset(run.name, run.of, source.version, paths=paths, match=run.match))


@group.command(
    "join",
    _NAME,
    option(
        "--from",
        "a version, and the folder that its files go to; may be repeated",
        metavar="VOLUME[@VERSION][=FOLDER]",
        type=_source,
        action="append",
        required=True,
        dest="sources",
    ),
)
def join(run: Run) -> None:
    """Make a version of the files of several others."""
    show_version(run, run.client.join(run.name, run.sources))
