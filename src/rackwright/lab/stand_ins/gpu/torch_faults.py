"""Makes PyTorch multiply slowly or wrongly for a stand-in GPU whose UUID asks for that.

It is the sitecustomize of the lab's image. A container sees nothing of its node's GPUs but the UUID that it is given.
"""

import os
import sys
from typing import Any

SLOW, WRONG = "-000000005107", "-000000000bad"


def _spoil() -> None:
    if not (torch := sys.modules.get("torch")):
        return
    multiply = torch.mm

    def spoilt(*matrices: Any, **options: Any) -> Any:
        gpu = os.environ.get("CUDA_VISIBLE_DEVICES", "")
        for _ in range(20 if gpu.endswith(SLOW) else 1):
            result = multiply(*matrices, **options)
        if gpu.endswith(WRONG):
            result[0, 0] += 1
        return result

    vars(torch)["mm"] = spoilt


if __name__ == "sitecustomize":
    os.register_at_fork(after_in_child=_spoil)
