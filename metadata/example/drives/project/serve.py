"""The scorer, for Triton's Python backend."""

from pathlib import Path
from typing import Any

import timm
import torch
import triton_python_backend_utils as triton
from images import decoded


class TritonPythonModel:
    def initialize(self, _: dict[str, str]) -> None:
        self.net = timm.create_model("resnet18", num_classes=1).eval()
        self.net.load_state_dict(torch.load(Path(__file__).with_name("weights.pt")))

    def _answer(self, request: Any) -> Any:
        try:
            images = decoded(triton.get_input_tensor_by_name(request, "file").as_numpy()[:, 0], 96)
        except OSError as error:
            return triton.InferenceResponse(error=triton.TritonError(str(error)))
        with torch.no_grad():
            return triton.InferenceResponse([triton.Tensor("night", self.net(images).sigmoid().numpy())])

    def execute(self, requests: list[Any]) -> list[Any]:
        return [self._answer(request) for request in requests]
