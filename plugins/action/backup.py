"""Saves the parts of a backup that fall to this host, and stores them in the site's state."""

import tempfile
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from rackwright.base.errors import RackwrightError
from rackwright.plan import Plan, make_plan
from rackwright.plan.core import DATABASES, SLURM
from rackwright.site import load_site
from rackwright.state import backups
from rackwright.state.store import Store, open_store

ARGUMENTS = {
    "site": {"type": "path", "required": True},
    "name": {"type": "str", "required": True},
    "public_key": {"type": "str", "required": True, "no_log": True},
    "statuses": {"type": "dict", "required": True},
    "parts": {"type": "list", "elements": "str"},
    # With none, it is a backup before a restore, and removes no other.
    "keep": {"type": "int"},
}


class ActionModule(ActionBase):
    TRANSFERS_FILES = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        assert task_vars
        _, self._given = self.validate_argument_spec(ARGUMENTS)
        given, self._variables = self._given, task_vars
        if given["keep"] is not None and given["keep"] < 1:
            raise AnsibleActionFail("backup_keep must be 1 or more")
        plan = make_plan(load_site(given["site"]))
        store, saved, problems = open_store(plan.cluster.state_url), [], []
        primary = next((host for host, status in given["statuses"].items() if status["primary"]), None)
        here, leader = task_vars["inventory_hostname"], primary or next(iter(given["statuses"]))
        database = plan.slurm_database and plan.slurm_database.name
        savers = {SLURM: database if database in given["statuses"] else leader}
        for part in (part for part in plan.backup_parts if part in (given["parts"] or [part])):
            if savers.get(part, leader) != here:
                continue
            try:
                if part == SLURM and here != database:
                    raise RackwrightError(f"this run does not reach {database}")
                if part in DATABASES and not primary:
                    raise RackwrightError("this run does not reach PostgreSQL's primary")
                if not self._task.check_mode:
                    with tempfile.TemporaryDirectory() as folder:
                        self._back_up(store, plan, part, Path(folder, part))
                saved.append(part)
            except RackwrightError as error:
                problems.append(f"No backup of {part}: {error}")
        earlier = backups.listed(store) if given["keep"] and here == leader and not self._task.check_mode else []
        for clear in (part for part in earlier if not part.encrypted):
            try:
                with tempfile.TemporaryDirectory() as folder:
                    self._encrypt(store, clear, Path(folder, clear.name))
            except RackwrightError as error:
                problems.append(f"{clear.key} stays in clear, until `rackwright backups --remove` deletes it: {error}")
        self._remove_tmp_path(self._connection._shell.tmpdir)
        return {"changed": bool(saved), "failed": bool(problems), "saved": saved, "msg": "\n".join(problems)}

    def _on_node(self, **arguments: Any) -> None:
        done = self._execute_module("rackwright.cluster.backup_part", arguments, task_vars=self._variables)
        if done.get("failed"):
            raise RackwrightError(done["msg"])

    def _make(self, target: Path, **arguments: Any) -> None:
        """Ansible's own fetch would hold the whole file in memory, since it runs under sudo."""
        remote = f"{self._connection._shell.tmpdir}/{target.name}.age"
        self._on_node(part=target.name, file=remote, key=self._given["public_key"], **arguments)
        self._connection.fetch_file(remote, str(target))

    def _back_up(self, store: Store, plan: Plan, part: str, file: Path) -> None:
        name = self._given["name"]
        if part == backups.METADATA:
            self._on_node(step="retain", kept=[*backups.of_metadata(store), name])
        self._make(file, step="save")
        backups.add(store, plan, name, part, file, self._given["keep"])
        if part == backups.METADATA:
            self._on_node(step="retain", kept=backups.of_metadata(store))

    def _encrypt(self, store: Store, clear: backups.Part, file: Path) -> None:
        """The controller has no age, so the node does it."""
        backups.fetch(store, clear, file)
        source = f"{self._connection._shell.tmpdir}/{file.name}"
        self._transfer_file(str(file), source)
        self._make(file, step="encrypt", source=source)
        backups.replace_by_encrypted(store, clear, file)
