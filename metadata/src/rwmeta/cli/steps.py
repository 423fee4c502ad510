"""rwmeta steps."""

import argparse
import json
import os
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path

from rwmeta.cli.common import MANY, Group, Run, bounded, number, option, say
from rwmeta.errors import Invalid
from rwmeta.fields import check_name
from rwmeta.steps.drift import drift
from rwmeta.steps.split import PERCENT, SET_ASIDE, SKIPPED, Rule, split

group = Group("steps", "Split a dataset, compare its labels, score it with a model, or turn it into Parquet.")
TABLES = option("--match", "only the tables whose path fits this pattern; may be repeated", **MANY)


def report(metrics: Mapping[str, float]) -> None:
    if file := os.environ.get("RWMETA_METRICS"):
        Path(file).write_text(json.dumps(metrics))


def _share(text: str) -> Fraction:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not a share from 0 to 1")
    return Fraction(text)


@group.command(
    "split",
    option("--input", "a CSV file, or a folder of them", type=Path, required=True),
    option("--output", "gets the folders train, validation and test", type=Path, required=True),
    option("--cell-degrees", "a cell's side; default: 0.01, about 1 km", type=Fraction, default=Fraction("0.01")),
    option("--latitude", "its column; default: latitude", default="latitude"),
    option("--longitude", "its column; default: longitude", default="longitude"),
    option("--salt", "any text, for another draw", default=""),
    option("--group-by", "a column, or `file`: each of its values goes to one split, in place of each cell"),
    option("--gap-metres", "the least distance between rows of two splits; default: 100", type=float, default=100),
    option("--file", "a column that names files: each is linked into its row's split; may be repeated", **MANY),
    option("--skip-missing", "with --file: leave out the rows whose file is not there", action="store_true"),
    TABLES,
)
def split_rows(run: Run) -> None:
    """Split rows 75/15/10 by geographic cell, or by group."""
    if run.skip_missing and not run.file:
        raise Invalid("--skip-missing needs --file")
    position = run.latitude, run.longitude
    rule = Rule(run.cell_degrees, position, run.salt, run.group_by, run.gap_metres, run.file, run.skip_missing)
    counts = split(run.input, run.output, rule, say, run.match)
    report({f"{name}_rows": count for name, count in counts.items()})
    lines = [", ".join(f"{name}: {counts[name]:,} rows" for name in PERCENT)]
    if aside := counts[SET_ASIDE]:
        lines.append(
            f"set aside: {aside:,} rows within {run.gap_metres:g} m of another split, in {run.output}/set-aside"
        )
    if skipped := counts.get(SKIPPED):
        lines.append(f"left out: {skipped:,} rows whose file is not there")
    run.show(counts, *lines)


@group.command(
    "drift",
    option("--previous", "a CSV file, or a folder of them", type=Path, required=True),
    option("--current", "the same", type=Path, required=True),
    option("--column", "the labels' column; default: label", default="label"),
    option("--max-shift", "how far the labels' shares may move in all; default: 0.1", type=_share, default="0.1"),
    option("--max-drop", "the share of its rows that one label may lose; default: 0.5", type=_share, default="0.5"),
)
def compare_labels(run: Run) -> int:
    """Compare label counts with an earlier version's. Exit 1 on drift."""
    found = drift(run.previous, run.current, run.column, run.max_shift, run.max_drop, say)
    report({"label_shift": found.shift})
    lines = [f"Drift: {problem}" for problem in found.problems]
    run.show(found, *lines or [f"No drift: the labels' shares moved by {found.shift:.1%}"])
    return int(bool(found.problems))


def _model_version(model: str) -> int:
    """The version of the model's volume that the task has among its inputs, so that a promotion runs it again."""
    inputs = json.loads(os.environ.get("RWMETA_INPUTS", "{}")).values()
    found = {one["version"] for one in inputs if one["volume"].rpartition("/")[2] == model}
    if len(found) != 1:
        raise Invalid(f"give the task one version of {model} as an input, or give --model-version")
    return int(found.pop())


def _server(run: Run) -> tuple[str, str]:
    """Its address, and the token. That goes only to the site's own proxy."""
    if bool(run.url) == bool(run.release):
        raise Invalid("give either --release or --url")
    if run.url:
        return run.url, ""
    if not (proxy := os.environ.get("INFERENCE_URL")):
        raise Invalid("--release needs INFERENCE_URL and RWMETA_TOKEN, which a team's pods have")
    return f"{proxy}/{run.release}", os.environ.get("RWMETA_TOKEN", "").strip()


@group.command(
    "score",
    option("--input", "a folder", type=Path, required=True),
    option("--output", "gets scores.csv", type=Path, required=True),
    option("--model", "its name in Triton, which is its volume's", type=check_name, required=True),
    option("--model-version", "default: the one among the task's inputs", type=number),
    option("--release", "NAMESPACE/RELEASE of the inference chart"),
    option("--url", "the address of another Triton, in place of --release"),
    option("--match", "only the files that fit this pattern; may be repeated", **MANY),
    option("--batch", "files in a request, if the model takes as many; default: 32", type=number, default=32),
    option("--in-flight", "requests at once; default: 2", type=bounded(int, 1, 16), default=2),
)
def score_files(run: Run) -> None:
    """Send files to a served model, and write its answers as a table."""
    from rwmeta.steps.score import score
    from rwmeta.steps.served import Served

    model = Served(*_server(run), run.model, run.model_version or _model_version(run.model))
    figures = score(run.input, run.output, model, run.match, run.batch, run.in_flight)
    report(figures)
    run.show(figures, f"Files scored by {run.model} version {model.version}: {figures['files']:,}")
