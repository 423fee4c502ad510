"""Gives the pretrained ResNet a last layer that tells night from day, and lays it out for Triton."""

import json
import os
import shutil
import sys
from pathlib import Path

import timm
import torch
from images import decoded

pretrained, scenes, output = map(Path, sys.argv[1:])
torch.manual_seed(0)
net = timm.create_model("resnet18", checkpoint_path=str(pretrained / "model.safetensors")).eval()
net.reset_classifier(1)
files = sorted(scenes.glob("*/*.jpg"))
is_night = torch.tensor([[float(file.parent.name == "night")] for file in files])
with torch.no_grad():
    features = net.forward_head(net.forward_features(decoded(map(Path.read_bytes, files), 96)), pre_logits=True)
held_out = torch.arange(len(files)) % 4 == 0
optimizer = torch.optim.Adam(net.fc.parameters(), 0.01)
for _ in range(200):
    optimizer.zero_grad()
    torch.nn.functional.binary_cross_entropy_with_logits(net.fc(features[~held_out]), is_night[~held_out]).backward()
    optimizer.step()
right = (net.fc(features[held_out]) > 0) == is_night[held_out]
Path(os.environ["RWMETA_METRICS"]).write_text(json.dumps({"accuracy": right.float().mean().item()}))

(output / "1").mkdir(exist_ok=True)
torch.save(net.state_dict(), output / "1/weights.pt")
for name, target in {"config.pbtxt": "config.pbtxt", "serve.py": "1/model.py", "images.py": "1/images.py"}.items():
    shutil.copyfile(name, output / target)
