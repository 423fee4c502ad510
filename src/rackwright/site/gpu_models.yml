---
# The GPUs by the name that nvidia-smi gives them. The names are those in NVIDIA's list of supported GPUs. Memory and
# power are what nvidia-smi prints, with ECC on, in public reports. Where a model is sold with several power limits,
# this is the usual one. A figure that is left out is not compared.
#
# form: sxm, or pcie for a card. A card's NVLinks are up only where a bridge is fitted, so none is demanded.
# nvlink_gbytes_s: one link's rate each way, from the data sheet. nvidia-smi prints that or up to 7% more.
# nvswitch: `board` if a board of eight has NVSwitches, `rack` if they and the fabric manager are on switch trays.
# memory_gbytes_s, tflops_s: the data sheet's peaks, without sparsity. Cards have none here: their power limit keeps
# them far under the peak, by a factor that we have not measured.
Tesla V100-SXM2-16GB:
  {form: sxm, memory_mib: 16160, power_w: 300, pcie_generation: 3, nvlinks: 6, nvlink_gbytes_s: 25,
   memory_gbytes_s: 900, tflops_s: {fp64: 7.8, fp32: 15.7, fp16: 125}}
Tesla V100-SXM2-32GB:
  {form: sxm, memory_mib: 32480, power_w: 300, pcie_generation: 3, nvlinks: 6, nvlink_gbytes_s: 25,
   memory_gbytes_s: 900, tflops_s: {fp64: 7.8, fp32: 15.7, fp16: 125}}
Tesla V100-SXM3-32GB:
  {form: sxm, memory_mib: 32480, power_w: 350, pcie_generation: 3, nvlinks: 6, nvlink_gbytes_s: 25, nvswitch: board,
   memory_gbytes_s: 900, tflops_s: {fp64: 7.8, fp32: 15.7, fp16: 125}}
Tesla T4: {form: pcie, memory_mib: 15360, power_w: 70, pcie_generation: 3}
NVIDIA A10: {form: pcie, memory_mib: 23028, power_w: 150, pcie_generation: 4}
NVIDIA A10G: {form: pcie, memory_mib: 23028, power_w: 300, pcie_generation: 4}
NVIDIA A100-PCIE-40GB: {form: pcie, memory_mib: 40960, power_w: 250, pcie_generation: 4}
NVIDIA A100 80GB PCIe: {form: pcie, memory_mib: 81920, power_w: 300, pcie_generation: 4}
NVIDIA A100-SXM4-40GB:
  {form: sxm, memory_mib: 40960, power_w: 400, pcie_generation: 4, nvlinks: 12, nvlink_gbytes_s: 25, nvswitch: board,
   memory_gbytes_s: 1555, tflops_s: {fp64: 19.5, fp32: 19.5, tf32: 156, fp16: 312, bf16: 312}}
NVIDIA A100-SXM4-80GB:
  {form: sxm, memory_mib: 81920, power_w: 400, pcie_generation: 4, nvlinks: 12, nvlink_gbytes_s: 25, nvswitch: board,
   memory_gbytes_s: 2039, tflops_s: {fp64: 19.5, fp32: 19.5, tf32: 156, fp16: 312, bf16: 312}}
NVIDIA L4: {form: pcie, memory_mib: 23034, power_w: 72, pcie_generation: 4}
NVIDIA L40S: {form: pcie, memory_mib: 46068, power_w: 350, pcie_generation: 4}
NVIDIA H100 PCIe: {form: pcie, memory_mib: 81559, power_w: 350, pcie_generation: 5}
NVIDIA H100 NVL: {form: pcie, memory_mib: 95830, power_w: 400, pcie_generation: 5}
NVIDIA H100 80GB HBM3:
  {form: sxm, memory_mib: 81559, power_w: 700, pcie_generation: 5, nvlinks: 18, nvlink_gbytes_s: 25, nvswitch: board,
   memory_gbytes_s: 3350, tflops_s: {fp64: 67, fp32: 67, tf32: 494.5, fp16: 989, bf16: 989, fp8: 1979}}
NVIDIA H200 NVL: {form: pcie, memory_mib: 143771, power_w: 600, pcie_generation: 5}
NVIDIA H200:
  {form: sxm, memory_mib: 143771, power_w: 700, pcie_generation: 5, nvlinks: 18, nvlink_gbytes_s: 25, nvswitch: board,
   memory_gbytes_s: 4800, tflops_s: {fp64: 67, fp32: 67, tf32: 494.5, fp16: 989, bf16: 989, fp8: 1979}}
NVIDIA B200:
  {form: sxm, memory_mib: 183359, power_w: 1000, pcie_generation: 5, nvlinks: 18, nvlink_gbytes_s: 50, nvswitch: board,
   memory_gbytes_s: 7700, tflops_s: {fp64: 37, fp32: 75, tf32: 1125, fp16: 2250, bf16: 2250, fp8: 4500}}
NVIDIA B300 SXM6 AC:
  {form: sxm, memory_mib: 275040, power_w: 1100, pcie_generation: 5, nvlinks: 18, nvlink_gbytes_s: 50, nvswitch: board,
   memory_gbytes_s: 7700, tflops_s: {fp32: 75, tf32: 1125, fp16: 2250, bf16: 2250, fp8: 4500}}
NVIDIA GB200:
  {form: sxm, memory_mib: 189471, power_w: 1200, pcie_generation: 5, nvlinks: 18, nvlink_gbytes_s: 50, nvswitch: rack,
   memory_gbytes_s: 8000, tflops_s: {fp64: 40, fp32: 80, tf32: 1250, fp16: 2500, bf16: 2500, fp8: 5000}}
NVIDIA GB300:
  {form: sxm, nvlinks: 18, nvlink_gbytes_s: 50, nvswitch: rack,
   memory_gbytes_s: 8000, tflops_s: {fp32: 80, tf32: 1250, fp16: 2500, bf16: 2500, fp8: 5000}}
