---
description: NVIDIA HGX B300 baseboard with eight GPUs. The rest of the server is its vendor's, so extend this.
sources:
  - url: https://fibermall.com/blog/?p=17161
    covers: the NVLinks and NVSwitches, which are those of the HGX B200, and 14.4 TB/s in all at 1.8 TB/s a GPU
gpus:
  count: 8
  model: B300
  architecture: blackwell
  nvswitch: true
  nvlinks: 18
  # It has no all_reduce_gbytes_s, for want of a published figure.
