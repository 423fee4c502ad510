"""Learns on all ranks whether a point lies in a circle. examples/training/make_data.py makes its points."""

import json
import os
from pathlib import Path

import numpy as np
import torch
from torch import distributed, nn


def main() -> None:
    device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if torch.cuda.is_available() else "cpu")
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    rank, ranks = distributed.get_rank(), distributed.get_world_size()
    table = torch.from_numpy(np.loadtxt("/points/circle.csv", delimiter=",", dtype=np.float32)).to(device)
    points, labels = table[rank::ranks, :2], table[rank::ranks, 2:]

    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(2, 32), nn.ReLU(), nn.Linear(32, 1)).to(device)
    model, optimizer = nn.parallel.DistributedDataParallel(network), torch.optim.Adam(network.parameters(), lr=0.05)
    for step in range(1, json.loads(os.environ["RWMETA_PARAMS"])["steps"] + 1):
        loss = nn.functional.binary_cross_entropy_with_logits(model(points), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if rank == 0 and step % 20 == 0:
            print(f"step {step}: loss {loss.item():.4f} on {ranks} ranks")

    if rank == 0:
        weights = {name: tensor.cpu() for name, tensor in network.state_dict().items()}  # They open without a GPU.
        torch.save(weights, "/model/weights.pt")
        accuracy = ((network(table[:, :2]) > 0) == table[:, 2:]).float().mean().item()
        Path(os.environ["RWMETA_METRICS"]).write_text(json.dumps({"accuracy": accuracy}))
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
