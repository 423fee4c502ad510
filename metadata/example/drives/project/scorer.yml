name: scorer
tasks:
  - name: fit
    kind: model
    command: [python3, fit_scorer.py, /resnet18, /scenes, /model]
    code: [fit_scorer.py, images.py, serve.py, config.pbtxt]
    inputs: [{name: resnet18, mount_path: /resnet18}, {name: scenes, mount_path: /scenes}]
    outputs: [{name: light, mount_path: /model}]
