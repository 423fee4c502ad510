"""Fits a line with a known slope. It writes a checkpoint after each epoch, and a later attempt goes on from there."""

import json
import os
import shutil
import sys
import time
from pathlib import Path

output, params = Path(sys.argv[1]), json.loads(os.environ["RWMETA_PARAMS"])
rate, points = params["rate"], [(x / 10, params["slope"] * x / 10 + 1) for x in range(-10, 11)]
checkpoint = Path(os.environ["RWMETA_CHECKPOINTS"], "state.json")
first, slope, offset, loss = json.loads(checkpoint.read_text()) if checkpoint.exists() else (0, 0.0, 0.0, None)
print(f"Starting at epoch {first}")

for epoch in range(first, 20):
    time.sleep(params["epoch_seconds"])  # Real training would take this time.
    errors = [(x, slope * x + offset - y) for x, y in points]
    slope -= rate * 2 * sum(x * error for x, error in errors) / len(points)
    offset -= rate * 2 * sum(error for _, error in errors) / len(points)
    loss = sum((slope * x + offset - y) ** 2 for x, y in points) / len(points)
    if loss > 10:
        sys.exit(f"The loss has grown to {loss:.3g}")
    with Path(os.environ["RWMETA_PROGRESS"]).open("a") as progress:
        print(epoch, loss, file=progress)
    # Written beside and renamed, so that a kill leaves the old checkpoint or the new one.
    checkpoint.with_suffix(".new").write_text(json.dumps([epoch + 1, slope, offset, loss]))
    checkpoint.with_suffix(".new").replace(checkpoint)

# The output is a model's folder for Triton.
(output / "1").mkdir(exist_ok=True)
shutil.copyfile("config.pbtxt", output / "config.pbtxt")
shutil.copyfile("serve.py", output / "1/model.py")
(output / "1/line.json").write_text(json.dumps({"slope": slope, "offset": offset}))
Path(os.environ["RWMETA_METRICS"]).write_text(json.dumps({"loss": loss}))
