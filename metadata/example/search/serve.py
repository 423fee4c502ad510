"""The fitted line, for Triton's Python backend."""

import json
from pathlib import Path
from typing import Any

import triton_python_backend_utils as triton


class TritonPythonModel:
    def initialize(self, _: dict[str, str]) -> None:
        line = json.loads(Path(__file__).with_name("line.json").read_text())
        self.slope, self.offset = line["slope"], line["offset"]

    def execute(self, requests: list[Any]) -> list[Any]:
        inputs = (triton.get_input_tensor_by_name(request, "X").as_numpy() for request in requests)
        return [triton.InferenceResponse([triton.Tensor("Y", self.slope * x + self.offset)]) for x in inputs]
