"""Every stated limit."""

PAGE = 1000  # Items in one request or reply.
REQUEST_BYTES = 8 << 20
PATH_BYTES = 1024
FILE_BYTES = 1 << 40
WHOLE_BYTES = 16 << 20  # A larger file goes to S3 in parts.
PARTS = 10_000
GRAPH_BUILDS = 5000
WORKFLOW_BYTES = 1 << 20
WORKFLOW_VALUES = 100_000
WORKFLOW_DEPTH = 20
TASKS = 1000
CODE_BYTES = 100 << 20
METRICS_BYTES = 1 << 20
HOLD_DAYS = 7  # How long an idle upload, or the input of a task that has started, is kept.
REREAD_BYTES = 256 << 20  # An output up to this size is read again before it is reused.
PARALLEL = 1000  # Attempts at once.
PIECES = 10_000  # Of a foreach.
PROGRESS_STEPS = 10_000
PREEMPTIONS = 100  # Of one task, trial or piece in one run.
LOG_CHUNK = 1 << 16  # Characters.
LOG_KEPT = 1 << 20  # The last characters of each attempt.
LOG_DAYS = 90
SILENT_SECONDS = 120  # A run whose process has not written for this long is shown as lost.
