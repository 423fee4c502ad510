"""Turns image files into what the models take."""

import io
from collections.abc import Iterable

import numpy as np
import torch
from PIL import Image


def decoded(files: Iterable[bytes], side: int) -> torch.Tensor:
    """With the mean and the deviation of ImageNet, on which the ResNet was trained."""
    pixels = np.stack([Image.open(io.BytesIO(file)).convert("RGB").resize((side, side)) for file in files])
    scaled = (torch.tensor(pixels) / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    return scaled.permute(0, 3, 1, 2)
