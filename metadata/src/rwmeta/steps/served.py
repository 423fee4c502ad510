"""Asks one version of a model in Triton about files, by the KServe protocol with Triton's binary data."""

import json
import os
import struct
import time
from collections.abc import Sequence
from typing import Any

from rwmeta.client.http import Http
from rwmeta.errors import Invalid, RwmetaError

LOAD_SECONDS = 120.0  # How long a version that was just promoted may take to be served.
Answer = dict[str, object]
"""One file's values, by column."""


class Rejected(RwmetaError):
    """The model has answered with an error."""


def _columns(name: str, values: list[object]) -> Answer:
    return {name: values[0]} if len(values) == 1 else {f"{name}_{place}": value for place, value in enumerate(values)}


class Served:
    """A busy server's 503 is answered by asking again, after ever longer pauses."""

    def __init__(self, url: str, token: str, model: str, version: int) -> None:
        self.model, self.version = model, version
        self._http = Http(url, token, 60, os.environ.get("RWMETA_CA_FILE"))
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._route = f"{url.rstrip('/')}/v2/models/{model}/versions/{version}"
        config = self._await_config()
        inputs = config.get("input", [])
        if [(one["data_type"], one["dims"]) for one in inputs] != [("TYPE_STRING", [1])] or not config[
            "max_batch_size"
        ]:
            raise Invalid(f"{model} must have one input of TYPE_STRING with dims [1], and a max_batch_size")
        self._input, self.max_batch = inputs[0]["name"], int(config["max_batch_size"])

    def _call(self, method: str, path: str, body: bytes | None = None, **headers: str) -> Any:
        reply = self._http.request(method, f"{self._route}/{path}", body=body, headers=self._headers | headers)
        if reply.status == 200:
            return json.loads(reply.data)
        said = f"{self._route} answered {reply.status}: {reply.data[:500].decode(errors='replace')}"
        raise (Rejected if reply.status in (400, 404, 500) else RwmetaError)(said)

    def _await_config(self) -> Any:
        deadline = time.monotonic() + LOAD_SECONDS
        while True:
            try:
                return self._call("GET", "config")
            except Rejected:
                if time.monotonic() > deadline:
                    raise
            time.sleep(0.5)

    def ask(self, files: Sequence[bytes]) -> list[Answer]:
        data = b"".join(struct.pack("<I", len(file)) + file for file in files)
        tensor = {"name": self._input, "datatype": "BYTES", "shape": [len(files), 1]}
        header = json.dumps({"inputs": [tensor | {"parameters": {"binary_data_size": len(data)}}]}).encode()
        reply = self._call("POST", "infer", header + data, **{"Inference-Header-Content-Length": str(len(header))})
        answers: list[Answer] = [{} for _ in files]
        for output in sorted(reply["outputs"], key=lambda output: output["name"]):
            if output["shape"][:1] != [len(files)]:
                raise RwmetaError(
                    f"{self.model} gave {output['name']} the shape {output['shape']} for {len(files)} files"
                )
            width = len(output["data"]) // len(files)
            for place, answer in enumerate(answers):
                answer |= _columns(output["name"], output["data"][place * width : (place + 1) * width])
        return answers
