"""Splits a foreach task into pieces, and gathers their outputs and metrics. No file's bytes are moved for either."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice

from rwmeta import api, limits
from rwmeta.client.core import Client
from rwmeta.client.download import Portion
from rwmeta.errors import Damaged, TaskFailed
from rwmeta.fields import Metrics, Params
from rwmeta.manifest import Manifest, is_empty_folder
from rwmeta.workflow.model import PIECES, Output, piece_folder
from rwmeta.workflow.recipe import Recipe

Piece = tuple[Params, list[api.Version]]
"""Its own parameter, and its inputs."""


def as_piece(recipe: Recipe) -> Recipe:
    """Return the recipe of a task's pieces. They write to volumes of their own, which keeps the task's short."""
    outputs = [Output(name=output.name + PIECES, mount_path=output.mount_path) for output in recipe.outputs]
    return recipe.model_copy(update={"outputs": outputs, "is_piece": True, "pieces": {}})


def _portions(client: Client, version: api.Version, depth: int) -> Iterator[Portion]:
    """The files and folders at a depth, and the files above it. Hidden ones and empty folders are none."""
    listed = client._files_of(version)
    for under, files in groupby(listed, lambda file: "/".join(file.path.split("/")[:depth])):
        manifest, has_a_file = Manifest(), False
        for file in files:
            manifest.add(file)
            has_a_file |= not is_empty_folder(file.path, file.size)
        if has_a_file and "/." not in f"/{under}":
            own = {"digest": manifest.digest, "files": manifest.files, "size_bytes": manifest.size}
            yield Portion.model_validate({**dict(version), **own, "under": under, "whole": version.digest})


def split(client: Client, recipe: Recipe, inputs: Sequence[api.Version]) -> dict[str, Piece]:
    """Return the pieces, by the folder that each gets in the outputs."""
    assert recipe.foreach
    name, mount_path = recipe.foreach.param, recipe.foreach.input
    if mount_path is None:
        values = recipe.params[name]
        assert isinstance(values, list)
        return {piece_folder(recipe.word(name, value)): ({name: value}, list(inputs)) for value in values}
    place = [given.mount_path for given in recipe.inputs].index(mount_path)
    portions = list(islice(_portions(client, inputs[place], recipe.foreach.depth), limits.PIECES + 1))
    if not 0 < len(portions) <= limits.PIECES:
        count = f"more than {limits.PIECES} files or folders" if portions else "only hidden files"
        raise TaskFailed(f"task {recipe.name}: {inputs[place].volume} has {count} at depth {recipe.foreach.depth}")
    return {part.under: ({name: part.under}, [*inputs[:place], part, *inputs[place + 1 :]]) for part in portions}


def gather_output(client: Client, name: str, position: int, builds: Mapping[str, api.Build]) -> api.Draft:
    """List each piece's files under its folder, in a new draft. The store has their blobs already."""

    def files() -> Iterator[api.File]:
        for folder in sorted(builds, key=lambda folder: f"{folder}/"):
            made = builds[folder].outputs[position]
            listed = Manifest()
            for file in client.files(made.volume, made.version):
                listed.add(file)
                yield api.File(
                    path=f"{folder}/{file.path}", digest=file.digest, size=file.size, executable=file.executable
                )
            if listed.digest != made.digest:
                raise Damaged(f"a file was erased from {made.volume} version {made.version}: run the workflow again")

    connection, manifest = client._connection, Manifest()
    upload = connection.call(api.Upload, "POST", f"/uploads/{name}", api.UploadStart())
    for batch in api.in_pages(files()):
        listing = api.Batch(attempt=upload.attempt, files=batch)
        if connection.call(api.Wanted, "POST", f"/uploads/{name}/{upload.version}/files", listing).locations:
            raise Damaged(f"the store has lost a file of {name}{PIECES}: run the workflow again")
        for file in batch:
            manifest.add(file)
    return api.Draft(name=name, version=upload.version, digest=manifest.digest)


def gather_metrics(builds: Sequence[api.Build]) -> Metrics:
    """Return NAME.min, NAME.mean and NAME.max of each metric that every piece gives. One NaN makes all three NaN."""
    found: Metrics = {}
    shared = (name for name in sorted(builds[0].metrics) if all(name in build.metrics for build in builds))
    for name in islice((name for name in shared if len(name) <= 123), limits.PAGE // 3):
        values = [build.metrics[name] for build in builds]
        values = [math.nan] if any(map(math.isnan, values)) else values
        found |= {f"{name}.min": min(values), f"{name}.mean": sum(values) / len(values), f"{name}.max": max(values)}
    return found
