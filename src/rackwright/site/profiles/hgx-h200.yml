---
description: NVIDIA HGX H200 baseboard with eight GPUs. The rest of the server is its vendor's, so extend this.
sources:
  - url: http://kontronn.com/post/ai/ingrasys-shows-big-nvidia-nvlink-switch-chips-change-to-the-hgx-b200-b100.html
    covers: the baseboard is laid out like the HGX H100, with four NVSwitches
  - url: https://github.com/Azure/azurehpc-health-checks
    covers: the all-reduce's floor, for eight GPUs of this model
gpus:
  count: 8
  model: H200 SXM
  architecture: hopper
  nvswitch: true
  nvlinks: 18
  all_reduce_gbytes_s: 431
