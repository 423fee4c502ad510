# Fits a line by gradient descent. A rate that is too high diverges, and one that is too low is stopped early.
name: line
tasks:
  - name: fit
    kind: model
    command: [python3, fit.py, /model]
    code: [fit.py, serve.py, config.pbtxt]
    params: {slope: 3, epoch_seconds: 0.1}
    timeout: 10m
    search:
      metric: loss
      goal: minimize
      trials: 10
      stop_early: {after_step: 2}
      space: {rate: {low: 0.001, high: 10, log: true}}
    outputs: [{name: line, mount_path: /model}]
