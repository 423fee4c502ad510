"""Trains a small network to see a car ahead. Each of the task's completions is one rank."""

import json
import os
import sys
from pathlib import Path

import torch
import torch.distributed as dist
from images import decoded
from torch import nn
from torch.utils.data import DataLoader

from rwmeta.loader import Batches

parquet, output = map(Path, sys.argv[1:])
metrics, rank = Path(os.environ["RWMETA_METRICS"]), int(os.environ["JOB_COMPLETION_INDEX"])
torch.manual_seed(0)
torch.set_num_threads(int(os.environ["RWMETA_CPUS"]))
net = nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(8, 1))
# A process group that is still in use at exit can abort the process. An optimizer that is made later would keep it.
optimizer = torch.optim.Adam(net.parameters(), 0.02)
meeting = "env://" if "MASTER_ADDR" in os.environ else metrics.with_name("ranks").as_uri()  # A laptop has none.
dist.init_process_group("gloo", meeting, rank=rank, world_size=int(os.environ["RWMETA_COMPLETIONS"]))
shared = nn.parallel.DistributedDataParallel(net)

train = Batches(parquet / "train", batch_size=8, columns=["image", "car_ahead"], seed=0)
for epoch in range(20):
    train.set_epoch(epoch)
    seen = torch.tensor(0)
    for batch in DataLoader(train, batch_size=None):
        optimizer.zero_grad()
        guesses = shared(decoded(batch["image"], 48))[:, 0]
        nn.functional.binary_cross_entropy_with_logits(guesses, batch["car_ahead"].float()).backward()
        optimizer.step()
        seen += len(guesses)
    dist.all_reduce(seen)
del shared
dist.destroy_process_group()

if rank == 0:
    test = Batches(parquet / "test", batch_size=64, shuffle=False, rank=0, ranks=1)
    right = sum(int(((net(decoded(one["image"], 48))[:, 0] > 0) == one["car_ahead"]).sum()) for one in test)
    metrics.write_text(json.dumps({"rows_in_an_epoch": int(seen), "test_accuracy": right / test.rows}))
    torch.save(net.state_dict(), output / "weights.pt")
