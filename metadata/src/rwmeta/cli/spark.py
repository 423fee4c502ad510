"""rwmeta spark, and the step that runs on it."""

import argparse
from functools import partial
from pathlib import Path

from rwmeta.cli import steps
from rwmeta.cli.common import MANY, Group, Run, option, say
from rwmeta.errors import Invalid, needs_extra

top = Group()
_KINDS = {
    "text": "a column of text",
    "number": "a column of numbers",
    "integer": "a column of whole numbers, kept exactly",
    "file": "a column that names files, whose bytes are stored",
}


@top.command("spark", option("words", "a script and its arguments", nargs=argparse.REMAINDER, metavar="SCRIPT"))
def run_spark(run: Run) -> None:
    """Run a Spark job on this task's completions. For options of spark-submit, begin with --."""
    from rwmeta.spark import submit

    if not (words := run.words[1:] if run.words[:1] == ["--"] else run.words):
        raise Invalid("name the job's script")
    submit(words)


def _column(kind: str, name: str) -> tuple[str, str]:
    return name.strip(), kind


@steps.group.command(
    "extract",
    option("--input", "a log, which is a CSV file, or a folder of them", type=Path, required=True),
    option("--output", "gets Parquet files", type=Path, required=True),
    *(
        option(
            f"--{kind}",
            f"{help}; may be repeated",
            type=partial(_column, kind),
            dest="columns",
            metavar="COLUMN",
            **MANY,
        )
        for kind, help in _KINDS.items()
    ),
    steps.TABLES,
)
def extract_logs(run: Run) -> None:
    """Turn logs into Parquet, on Spark."""
    with needs_extra("spark", "this step"):
        from rwmeta.steps.extract import Column, extract

    if counts := extract(run.input, run.output, [Column(*column) for column in run.columns], run.match, say):
        steps.report(counts)
        run.show(counts, f"Logs: {counts['logs']:,}, rows: {counts['rows']:,}, Parquet files: {counts['files']:,}")
