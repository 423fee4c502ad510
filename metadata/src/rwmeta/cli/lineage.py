"""rwmeta lineage, builds, thresholds, promote, demote and audit."""

import argparse
import json
from collections import Counter
from pathlib import Path

from rwmeta import api, limits
from rwmeta.cli.common import NAME, VERSION, Group, Run, marks, number, option, say
from rwmeta.cli.erase import derived_lines, tombstone
from rwmeta.errors import Invalid, NotFound
from rwmeta.export.openlineage import events
from rwmeta.export.picture import svg

top = Group()
STAGES = ("validated", "production")


def _link(link: api.Link) -> str:
    return f"{link.volume} version {link.version}" + (f" ({marks(link)[2:]})" if marks(link) else "")


def _details(build: api.Build) -> list[str]:
    facts = {
        "made": list(map(_link, build.outputs)),
        "from": list(map(_link, build.inputs)),
        "commit": [build.commit or "none"],
        "image": [build.image or "none"],
        "params": [f"{name}={value}" for name, value in build.params.items()],
        "metrics": [f"{name}={value:.6g}" for name, value in build.metrics.items()],
        "nodes": build.nodes,
    }
    return [_title(build), *(f"  {word:8}{', '.join(values)}" for word, values in facts.items() if values)]


def _title(build: api.Build) -> str:
    return f"build {build.id}: {build.workflow}/{build.task}, {build.kind}, {build.finished:%Y-%m-%d %H:%M} UTC"


@top.command(
    "lineage",
    NAME,
    VERSION,
    option(
        "--downstream",
        "what was made from it, in place of what made it",
        action="store_const",
        const="downstream",
        default="upstream",
        dest="direction",
    ),
    option("--path", "in place of a graph: the versions derived from this file or folder, in any version by default"),
    option("--depth", "generations of builds; default: all", type=number),
    option("--limit", f"builds at the most; default: {limits.PAGE}", type=number, default=limits.PAGE),
    option("--svg", "also draw it in this file", type=Path),
    option("--openlineage", "also write it to this file, an OpenLineage event on each line", type=Path),
)
def lineage(run: Run) -> None:
    """Show the code, data and settings that made a version."""
    if run.path is not None:
        if run.svg or run.openlineage or run.depth:
            raise Invalid("--path lists versions, so it takes no --svg, --openlineage or --depth")
        derived = run.client.derived(
            run.name, run.path, run.version and run.client.version(run.name, run.version).version
        )
        run.show(derived, *map(tombstone, derived.erasures), *derived_lines(derived))
        return
    graph = run.client.lineage(run.name, run.version, run.direction, depth=run.depth, limit=run.limit)
    if run.svg:
        run.svg.write_text(svg(graph))
    if run.openlineage:
        exported = (event for build in graph.builds for event in events(build, run.client.team))
        run.openlineage.write_text("".join(f"{json.dumps(event)}\n" for event in exported))
    if graph.truncated:
        say(f"Only the nearest {run.limit} builds are shown. Raise --limit, or lower --depth.")
    run.show(
        graph, *[line for build in graph.builds for line in _details(build)] or [f"No build is {run.direction} of it."]
    )


@top.command(
    "builds",
    option("--workflow", "only this workflow's"),
    option("--model", "only those that read or made this volume"),
    option("--dataset", "the same, for a second volume"),
    option("--node", "only those that ran on this node, or went on from a checkpoint that it wrote"),
)
def builds(run: Run) -> None:
    """List builds with their outputs, parameters and metrics."""

    def line(build: api.Build) -> str:
        figures = (f"{name}={value}" for name, value in {**build.params, **build.metrics}.items())
        return ", ".join([_title(build), *map(_link, build.outputs), *figures])

    run.show_each(
        run.client.builds(workflow=run.workflow, model=run.model, dataset=run.dataset, node=run.node),
        line,
        "No builds.",
    )


def _bound(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        return name.strip(), float(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not like accuracy=0.9") from None


@top.command(
    "thresholds",
    NAME,
    option("--stage", "the stage that they guard", choices=STAGES, required=True),
    option("--at-least", "METRIC=VALUE; can be repeated", type=_bound, action="append", default=[]),
    option("--at-most", "METRIC=VALUE; can be repeated", type=_bound, action="append", default=[]),
)
def thresholds(run: Run) -> None:
    """Set the metrics that a model's versions need for a stage, in place of any earlier ones."""
    for given in (run.at_least, run.at_most):
        if twice := [name for name, count in Counter(name for name, _ in given).items() if count > 1]:
            raise Invalid(f"the threshold of {twice[0]} is given twice")
    bounds = api.Thresholds(at_least=dict(run.at_least), at_most=dict(run.at_most))
    run.client.set_thresholds(run.name, run.stage, bounds)
    run.show(bounds, f"The thresholds of {run.name} for {run.stage} are set.")


@top.command(
    "promote",
    NAME,
    VERSION,
    option("--to", "the next stage", choices=STAGES, required=True),
    option("--reason", "for the audit", default=""),
)
def promote(run: Run) -> None:
    """Move a model one stage up. Exit 1 if its lineage or its metrics fall short."""
    version = run.client.promote(run.name, run.client.version(run.name, run.version).version, run.to, run.reason)
    run.show(version, f"{version.name} version {version.version} is in stage {version.stage}.")


@top.command(
    "demote",
    NAME,
    option("--version", "a number, or `production`", type=VERSION[1]["type"], required=True),
    option("--to", "a lower stage", choices=("experiment", "validated"), required=True),
    option("--reason", "for the audit", default=""),
)
def demote(run: Run) -> None:
    """Move a model to a lower stage. The version that was in production before it takes its place."""
    before = run.client.version(run.name, run.version)
    version = run.client.demote(run.name, before.version, run.to, run.reason)
    lines = [f"{version.name} version {version.version} is in stage {version.stage}."]
    if before.stage == "production":
        try:
            lines.append(f"Version {run.client.version(run.name, 'production').version} is in production.")
        except NotFound:
            lines.append("No version is in production.")
    run.show(version, *lines)


@top.command("audit", NAME)
def audit(run: Run) -> None:
    """List a model's thresholds, promotions, demotions and refusals."""

    def line(entry: api.AuditEntry) -> str:
        what = f"{entry.action} version {entry.version} to" if entry.version else "set thresholds for"
        what = "was refused thresholds for" if entry.action == "refused" and not entry.version else what
        detail = json.dumps({key: value for key, value in entry.detail.items() if value}, ensure_ascii=False)
        return f"{entry.time:%Y-%m-%d %H:%M} UTC {entry.by}: {what} {entry.stage} {detail}"

    run.show_each(run.client.audit(run.name), line, "No entries.")
