"""Gathers a node's findings on the controller, without secrets, or packs what was gathered."""

import tarfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from rackwright.base.errors import RackwrightError, UsageError
from rackwright.base.files import creating
from rackwright.operations.redact import redactor
from rackwright.plan import make_plan
from rackwright.site import Site, load_site
from rackwright.site.load import DESCRIPTION, shareable_tables
from rackwright.site.text import read_text
from rackwright.state import secrets, users, vault
from rackwright.state.store import open_store

ARGUMENTS = {
    "site": {"type": "path", "required": True},
    "step": {"type": "str", "required": True, "choices": ["gather", "pack"]},
    "hours": {"type": "int", "default": 24},
    "name": {"type": "str"},
    "to": {"type": "path"},
    "hosts": {"type": "list", "elements": "str", "default": []},
}


class ActionModule(ActionBase):
    _supports_check_mode = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        assert task_vars
        _, given = self.validate_argument_spec(ARGUMENTS)
        site, folder = load_site(given["site"]), Path(constants.DEFAULT_LOCAL_TMP, "support")
        try:
            redact = self._redactor(site)
            if given["step"] == "pack":
                return {"changed": False, "msg": _pack(site, folder, redact, given)}
            found = self._execute_module(
                "rackwright.cluster.support_files", {"hours": given["hours"]}, task_vars=task_vars
            )
            if found.get("failed"):
                return {"failed": True, "msg": redact(str(found.get("msg")))}
            (folder := folder / "nodes" / task_vars["inventory_hostname"]).mkdir(parents=True)
            for name, text in found["files"].items():
                (folder / f"{Path(name).name}.txt").write_text(redact(text), errors="replace")
        except (RackwrightError, OSError) as error:
            raise AnsibleActionFail(str(error)) from None
        return {"changed": False}

    def _redactor(self, site: Site) -> Callable[[str], str]:
        known = secrets.every(site.secrets_path, vault.reader(self._loader))
        everyone = users.everyone(make_plan(site))
        derived = [person.s3_secret(key) for name, key in known if name == secrets.USERS_KEY for person in everyone]
        return redactor([*(value for _, value in known), *derived])


def _pack(site: Site, folder: Path, redact: Callable[[str], str], given: dict[str, Any]) -> str:
    folder.mkdir(exist_ok=True)
    for file, text in ({DESCRIPTION: read_text(site.folder / DESCRIPTION)} | shareable_tables(site)).items():
        (folder / file).write_text(redact(text))
    silent = [host for host in given["hosts"] if not (folder / "nodes" / host).exists()]
    (folder / "no-answer.txt").write_text("".join(f"{host}\n" for host in silent))
    name = f"{site.cluster.name}-{given['name']}"
    target = Path(given["to"] or folder.with_name(name))
    try:
        with creating(target, 0o600) as output, tarfile.open(target.name, "w:gz", output) as archive:
            archive.add(folder, name)
    except OSError as error:
        raise UsageError(f"cannot make {target}: {error.strerror}") from None
    if not given["to"]:
        open_store(site.cluster.state_url).upload(f"support/{name}.tar.gz", target)
    place = given["to"] or f"support/{name}.tar.gz in {site.cluster.state_url}"
    return f"The bundle is {place}." + (f" No answer from {', '.join(silent)}." if silent else "")
