---
description: NVIDIA HGX H100 baseboard with eight GPUs. The rest of the server is its vendor's, so extend this.
sources:
  - url: https://docs.nvidia.com/datacenter/tesla/fabric-manager-user-guide
    covers: the baseboard has NVSwitches
  - url: https://github.com/Azure/azurehpc-health-checks
    covers: the all-reduce's floor, for eight GPUs of this model
gpus:
  count: 8
  model: H100 SXM
  architecture: hopper
  nvswitch: true
  nvlinks: 18
  all_reduce_gbytes_s: 460
