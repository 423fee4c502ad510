---
description: NVIDIA HGX B200 baseboard with eight GPUs. The rest of the server is its vendor's, so extend this.
sources:
  - url: https://docs.vultr.com/inference-cookbook/cuda/getting-started/hardware-overview
    covers: eight GPUs, each with 18 links to the NVSwitches
  - url: https://github.com/stas00/ml-engineering
    covers: an all-reduce of 838 GB/s, of which the floor is 0.9
gpus:
  count: 8
  model: B200
  architecture: blackwell
  nvswitch: true
  nvlinks: 18
  all_reduce_gbytes_s: 754
