"""Data-parallel training under torchrun: which points lie in a circle? It writes model.pt."""

import os

import torch
from torch import distributed, nn


def main() -> None:
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    rank, ranks = distributed.get_rank(), distributed.get_world_size()

    torch.manual_seed(rank)
    network = nn.Sequential(nn.Linear(2, 32), nn.ReLU(), nn.Linear(32, 1)).to(device)
    model = nn.parallel.DistributedDataParallel(network)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.03)
    for step in range(201):
        points = torch.randn(128, 2, device=device)
        labels = (points.norm(dim=1, keepdim=True) < 1.2).float()
        loss = nn.functional.binary_cross_entropy_with_logits(model(points), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if rank == 0 and step % 50 == 0:
            print(f"step {step}: loss {loss.item():.4f} on {ranks} ranks")
    if rank == 0:
        torch.save(network.state_dict(), "model.pt")
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
