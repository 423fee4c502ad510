"""Runs every GPU probe on this machine's GPU, and prints what they gave, for tests/recordings/.

    sudo python3 tests/record_gpu.py [FOLDER_WITH_NCCL_TESTS] > tests/recordings/NAME.json

It needs PyTorch and lspci. It loads the first GPU for three minutes, and changes no setting.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROBES = ROOT / "src/rackwright/node/probes"
sys.path.append(str(ROOT / "src"))

from ansible_collections.rackwright.cluster.plugins.module_utils import gpus as gpu_state  # noqa: E402

from rackwright.node.probes import gpu_samples, gpus  # noqa: E402

ONE_RANK = {"WORLD_SIZE": "1", "LOCAL_WORLD_SIZE": "1", "LOCAL_RANK": "0", "RANK": "0"}
ONE_RANK |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "29500"}
NCCL_LOG = {"NCCL_DEBUG": "INFO", "NCCL_DEBUG_SUBSYS": "INIT,ENV,NET"}
SWEEP = ["-b", "2M", "-e", "8G", "-f", "4", "-g", "1", "-c", "1", "-n", "20"]
WRONG_INDEX = "import torch; print(torch.zeros(4, device='cuda')[torch.tensor([9], device='cuda')])"
# These go before the probe's code. They flip the lowest bit of one value of a bf16 product: once, or every time.
FLIP = """
import itertools, torch
real, calls = torch.mm, itertools.count()
def flipped(left, right, out):
    real(left, right, out=out)
    if out.dtype == torch.bfloat16 and {when}:
        out.view(torch.int16)[1234, 4321] ^= 1
torch.mm = flipped
"""
FLIPS = {"one flipped bit": FLIP.format(when="next(calls) == 3"), "a stuck bit": FLIP.format(when="True")}
RIVAL = "import torch; a = torch.randn(8192, 8192, device='cuda'); print(flush=True)\nwhile True: (a @ a)[0, 0].item()"
# What names this very GPU, or a folder of this machine.
PRIVATE = {
    re.escape(sys.prefix) + "(?=/lib/python)": "PREFIX",
    r"GPU-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}": "GPU-00000000-0000-0000-0000-000000000000",
    r"(?<=<serial>)[0-9]+": "0" * 13,
    r"(?<=<pdi>)0x[0-9a-f]+": "0x" + "0" * 16,
}


def output(*command, env=()):
    environment = os.environ | {"NCCL_SOCKET_IFNAME": "lo"} | dict(env)
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment).stdout


def sampled(work):
    with ThreadPoolExecutor() as pool:
        samples = pool.submit(gpu_samples.main, "record")
        try:
            result = work()
        finally:
            gpu_samples.main("record", stop=True)
        return result, samples.result()


def compute():
    bus, uuid = output("nvidia-smi", "--id=0", "--query-gpu=pci.bus_id,uuid", "--format=csv,noheader").split()

    def run(seconds, before=""):
        code = before + (PROBES / "gpu_compute.py").read_text()
        return output(sys.executable, "-c", code, "gpu", str(seconds), f"{bus[4:-1].lower()}={uuid}")

    found = {"sound": run(10), "sound again": run(10)} | {name: run(2, code) for name, code in FLIPS.items()}
    with subprocess.Popen([sys.executable, "-c", RIVAL], stdout=subprocess.PIPE) as rival:
        rival.stdout.readline()
        found["beside another process"] = run(2)
        rival.kill()
    return found


def main(nccl_tests=None):
    gpu_samples.RUN = Path(tempfile.mkdtemp())
    found = {"gpus": gpus.main(), "busy when idle": gpu_state.is_busy(), "samples": {}}
    found["not persistent"] = gpu_state.not_persistent()
    _, found["samples"]["idle"] = sampled(partial(output, "sleep", "3"))
    train = partial(output, sys.executable, PROBES / "train.py", "gpu", "30", env=ONE_RANK)
    found["training"], found["samples"]["scaling"] = sampled(train)
    for name in ("all_reduce", "all_gather", "alltoall") if nccl_tests else ():
        found[name] = output(f"{nccl_tests}/{name}_perf", *SWEEP, env=NCCL_LOG)
    found["compute"] = compute()
    found["gpus-after"] = gpus.main()
    output(sys.executable, "-c", WRONG_INDEX)
    found["logs after a job's own error"] = gpus.main()["logs"]
    text = json.dumps(found, indent=1)
    for pattern, blank in PRIVATE.items():
        text = re.sub(pattern, blank, text)
    print(text)


if __name__ == "__main__":
    main(*sys.argv[1:])
