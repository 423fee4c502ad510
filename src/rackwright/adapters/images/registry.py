"""Puts our images into a site's registry, with crane."""

import base64
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from rackwright.adapters.images.oci import Image
from rackwright.base.errors import RackwrightError

USER = "rackwright"


@dataclass(frozen=True)
class Registry:
    address: str
    password: str
    ca_certificate: str

    def _crane(self, *arguments: str | Path) -> "subprocess.CompletedProcess[str]":
        login = base64.b64encode(f"{USER}:{self.password}".encode()).decode()
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "config.json").write_text(json.dumps({"auths": {self.address: {"auth": login}}}))
            Path(folder, "ca.crt").write_text(self.ca_certificate)
            env = {**os.environ, "DOCKER_CONFIG": folder, "SSL_CERT_FILE": f"{folder}/ca.crt"}
            command = [Path(sys.prefix, "bin/crane"), *arguments]
            return subprocess.run(command, env=env, capture_output=True, text=True, timeout=1800, check=False)

    def has(self, path: str) -> bool:
        """One that does not answer has nothing. A push then says why."""
        return not self._crane("digest", f"{self.address}/{path}").returncode

    def push(self, image: Image, path: str) -> None:
        done = self._crane("push", image.layout(), f"{self.address}/{path}")
        if done.returncode:
            raise RackwrightError(f"cannot push {path} to {self.address}: {done.stderr.strip()[-1000:]}")
