"""One rank of the scaling run. A stack of transformer layers trains on made-up data, in turns with only its own
node's ranks and with all. The nodes' turns apart run at the same time, so both meet the same heat and power."""

import json
import os
import sys
import time
from datetime import timedelta

import torch  # type: ignore[import-not-found]
from torch import distributed, nn

# Width, layers, samples in a step, tokens in a sample. The first has 302 million weights, and fits 16 GB.
SHAPES = {"gpu": (1024, 24, 16, 512), "cpu": (32, 2, 128, 64)}
TURNS = 2


def main(kind: str, seconds: float) -> None:
    each, local = int(os.environ["LOCAL_WORLD_SIZE"]), int(os.environ["LOCAL_RANK"])
    device = torch.device("cuda", local) if kind == "gpu" else torch.device("cpu")
    if kind == "gpu":
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if kind == "gpu" else "gloo", timeout=timedelta(seconds=180))
    ranks, (width, layers, batch, tokens) = distributed.get_world_size(), SHAPES[kind]
    own_node, _ = distributed.new_subgroups(each)
    data = torch.randn(batch, tokens, width, device=device)

    def trainer(group: object) -> tuple[nn.Module, torch.optim.Optimizer]:
        blocks = [nn.TransformerEncoderLayer(width, width // 32, 4 * width, 0, batch_first=True) for _ in range(layers)]
        model = nn.parallel.DistributedDataParallel(nn.Sequential(*blocks).to(device), process_group=group)
        return model, torch.optim.SGD(model.parameters(), lr=1e-4)

    def timed(model: nn.Module, optimizer: torch.optim.Optimizer, steps: int) -> torch.Tensor:
        """Every rank's seconds."""
        distributed.barrier()
        started = time.perf_counter()
        for _ in range(steps):
            optimizer.zero_grad()
            with torch.autocast(device.type, enabled=kind == "gpu"):
                loss = model(data).float().square().mean()
            loss.backward()
            optimizer.step()
        next(model.parameters()).sum().item()  # This waits for the GPU.
        times = torch.zeros(ranks, device=device)
        times[distributed.get_rank()] = time.perf_counter() - started
        distributed.all_reduce(times)
        return times

    apart, together = trainer(own_node), trainer(None)
    for warming in (apart, together):
        timed(*warming, 2)
    steps = max(3, round(seconds / (2 * TURNS) / (timed(*apart, 2).max().item() / 2)))
    turns = [(timed(*apart, steps), timed(*together, steps)) for _ in range(TURNS)]
    samples = steps * batch * each
    rates = torch.stack([samples / times.view(-1, each).amax(1) for times, _ in turns])
    figures = {
        "alone_samples_s": rates.amax(0).tolist(),
        "apart_samples_s": rates.sum(1).max().item(),
        "together_samples_s": samples * (ranks // each) / min(times.max().item() for _, times in turns),
    }
    if not distributed.get_rank():
        print("\n" + json.dumps({**figures, "steps": steps, "device": str(device)}), flush=True)
    distributed.destroy_process_group()


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
