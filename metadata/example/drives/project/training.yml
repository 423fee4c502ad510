name: training
defaults: {code: []}
tasks:
  - name: split
    # The selection has each drive's whole log, and only the frames at night.
    command: [rwmeta, steps, split, --input, /night, --output, /splits, --file, image, --skip-missing]
    inputs: [{name: night, mount_path: /night}]
    outputs: [{name: splits, mount_path: /splits}]
  - name: extract
    command: [rwmeta, steps, extract, --input, "/splits/{{ params.part }}", --output, /parquet]
    args: [--text, drive, --integer, time_ns, --integer, car_ahead, --file, image]
    foreach: {param: part, input: /splits, depth: 2}   # such as train/drive-1
    inputs: [{from: split, mount_path: /splits}]
    outputs: [{name: parquet, mount_path: /parquet}]
  - name: detect
    kind: model
    command: [python3, detect.py, /parquet, /model]
    code: [detect.py, images.py]
    completions: 2
    inputs: [{from: extract, mount_path: /parquet}]
    outputs: [{name: detector, mount_path: /model}]
