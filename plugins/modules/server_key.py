#!/usr/bin/python
"""The node's half of the action certificate."""

from pathlib import Path
from typing import Any

from ..module_utils import files
from ..module_utils.node import Work, main, run

DOCUMENTATION = """
module: server_key
short_description: Keep a server's private key, and return its public key and its certificate
description:
  - Roles use M(rackwright.cluster.certificate), which calls this.
options:
  path: {description: The certificate., type: path, required: true}
  key_path: {description: The private key. It is made if it is absent or unreadable., type: path, required: true}
  owner: {description: The user and group that own the key., type: str, default: root}
  certificate: {description: A certificate to store., type: str}
"""
EXAMPLES = """
- name: Make a key, and get its public half
  rackwright.cluster.server_key:
    path: /etc/web/server.crt
    key_path: /etc/web/server.key
  register: key
"""

ARGUMENTS = {
    "path": {"type": "path", "required": True},
    "key_path": {"type": "path", "required": True, "no_log": False},
    "owner": {"type": "str", "default": "root"},
    "certificate": {"type": "str"},
}


def _public_key(private: bytes) -> str:
    return str(run(["openssl", "pkey", "-pubout"], stdin=private.decode(errors="replace"), check=False).stdout)


def converge(params: dict[str, Any], work: Work) -> None:
    path, key_path = Path(params["path"]), Path(params["key_path"])
    key = key_path.read_bytes() if key_path.exists() else b""
    public = key and _public_key(key)
    if not public:
        generate = ["openssl", "genpkey", "-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:P-256"]
        key = b"a new key" if work.check_mode else run(generate).stdout.encode()
        public = "" if work.check_mode else _public_key(key)
    files.ensure(work, key_path, files.File(key, 0o600, params["owner"], params["owner"]), secret=True)
    if params["certificate"]:
        files.ensure(work, path, files.File(params["certificate"].encode()))
    work.results.update(public_key=public, certificate=path.read_text(errors="replace") if path.exists() else "")


if __name__ == "__main__":
    main(ARGUMENTS, converge)
