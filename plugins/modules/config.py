#!/usr/bin/python
"""A component's files and its service, in one round trip."""

import glob
from pathlib import Path
from typing import Any

from ..module_utils import files, pending
from ..module_utils.commit_confirm import CommitConfirm
from ..module_utils.node import STATE, RefusalError, Work, main, run

DOCUMENTATION = """
module: config
short_description: Converge a component's files and its service
description:
  - Writes the files that differ, then applies them. It notes the unapplied change on the node first,
    so a run that is cut off in between is finished by the next. A handler would be lost.
options:
  name: {description: Names the change in pending records and to the module confirm., type: str, required: true}
  files:
    description: The files.
    type: list
    elements: dict
    default: []
    suboptions:
      path: {description: Where it is., type: path, required: true}
      content: {description: Its text. With none or an empty one the file is removed., type: str}
      secret_content: {description: Its text if no diff or log may show it., type: str}
      secret: {description: No diff may show the file that is replaced or removed., type: bool, default: false}
      mode: {description: In octal., type: str, default: "0644"}
      owner: {description: Its owner., type: str, default: root}
      group: {description: Its group., type: str, default: root}
  set_aside: {description: Patterns of other files to rename to NAME.rackwright.disabled., type: list, elements: str}
  put_back: {description: Patterns of files that were set aside and are wanted again., type: list, elements: str}
  verify: {description: A command that must pass on the new files or they are taken back., type: list, elements: str}
  command: {description: A command that applies the files., type: list, elements: str}
  command_seconds: {description: How long that command may take., type: int, default: 300}
  service: {description: A unit to keep enabled and running., type: str}
  on_change:
    description: What a running service does about changed files. C(pending) only records that it must restart.
    type: str
    choices: [restart, reload, pending]
    default: pending
  edits_wait_for_reboot:
    description: Apply only new files. An edit to one that is there is recorded as a pending reboot.
    type: bool
    default: false
  confirm_seconds:
    description: >-
      Undo the change after this long, unless M(rackwright.cluster.confirm) has run.
      The result then has C(needs_confirm).
    type: int
"""
EXAMPLES = """
- name: Configure chrony, and restart it if the file changes
  rackwright.cluster.config:
    name: time
    files:
      - {path: /etc/chrony/chrony.conf, content: "pool ntp.example.com iburst\\n"}
    service: chrony.service
    on_change: restart
"""

FILE = {
    "path": {"type": "path", "required": True},
    "content": {"type": "str"},
    "secret_content": {"type": "str", "no_log": True},
    "secret": {"type": "bool", "default": False, "no_log": False},
    "mode": {"type": "str", "default": "0644"},
    "owner": {"type": "str", "default": "root"},
    "group": {"type": "str", "default": "root"},
}
ARGUMENTS = {
    "name": {"type": "str", "required": True},
    "files": {"type": "list", "elements": "dict", "default": [], "options": FILE},
    "set_aside": {"type": "list", "elements": "str", "default": []},
    "put_back": {"type": "list", "elements": "str", "default": []},
    "verify": {"type": "list", "elements": "str"},
    "command": {"type": "list", "elements": "str"},
    "command_seconds": {"type": "int", "default": 300},
    "service": {"type": "str"},
    "on_change": {"type": "str", "choices": ["restart", "reload", "pending"], "default": "pending"},
    "edits_wait_for_reboot": {"type": "bool", "default": False},
    "confirm_seconds": {"type": "int"},
}
ASIDE = ".rackwright.disabled"


def _matches(patterns: list[str], suffix: str = "") -> list[Path]:
    return sorted({Path(match) for pattern in patterns for match in glob.glob(pattern + suffix)})  # noqa: PTH207


def _differences(params: dict[str, Any], work: Work) -> dict[Path, Any]:
    """The files to write, in an order in which a moved file exists at every moment."""
    changes = {}
    for entry in params["files"]:
        path, text = Path(entry["path"]), entry["secret_content"] or entry["content"]
        wanted = files.File(text.encode(), int(entry["mode"], 8), entry["owner"], entry["group"]) if text else None
        if files.differs(work, path, wanted, secret=bool(entry["secret_content"] or entry.get("secret"))):
            changes[path] = wanted
    ours = {Path(entry["path"]) for entry in params["files"]}
    moves = [(path, Path(f"{path}{ASIDE}")) for path in _matches(params["set_aside"]) if path not in ours]
    returns = [(path, Path(str(path).removesuffix(ASIDE))) for path in _matches(params["put_back"], ASIDE)]
    for source, target in moves + [(source, target) for source, target in returns if not target.exists()]:
        work.change(f"{source} (name)", str(source), str(target))
        if target.exists():  # An earlier file of this name was set aside too.
            spare = next(p for n in range(1, 10_000) if not (p := Path(f"{source}.{n}{ASIDE}")).exists())
            changes[spare] = files.read(target)
        changes[target], changes[source] = files.read(source), None
    return changes


def _unit_state(unit: str) -> dict[str, str]:
    shown = run(["systemctl", "show", "--property=ActiveState,UnitFileState,NeedDaemonReload", unit]).stdout
    return dict(line.split("=", 1) for line in shown.splitlines())


def _write(changes: dict[Path, Any], verify: list[str] | None) -> None:
    before = {path: files.read(path) for path in changes}
    try:
        for path, file in changes.items():
            files.write(path, file)
        if verify:
            run(verify)
    except (RefusalError, KeyError) as error:
        for path, file in before.items():
            files.write(path, file)
        raise RefusalError(f"the new files were refused, and the old ones are back: {error}") from error


def _converge_service(params: dict[str, Any], work: Work, reason: str) -> None:
    unit = params["service"]
    state = _unit_state(unit)
    if state["NeedDaemonReload"] == "yes" and reason and not work.check_mode:
        run(["systemctl", "daemon-reload"])
    if state["UnitFileState"] != "enabled" and work.change(unit, state["UnitFileState"] or "absent", "enabled"):
        run(["systemctl", "enable", unit])
    if state["ActiveState"] != "active":
        if work.change(unit, state["ActiveState"], "active"):
            run(["systemctl", "restart", unit])
            if _unit_state(unit)["ActiveState"] != "active":  # An unmet condition is no failure to systemctl.
                raise RefusalError(f"{unit} did not start. See `systemctl status {unit}`.")
    elif reason and params["on_change"] == "pending":
        work.warnings.append(f"{unit} {'would need' if work.check_mode else 'needs'} a restart, because {reason}")
        if not work.check_mode:
            pending.record(params["name"], reason, unit)
    elif reason and not work.check_mode:
        run(["systemctl", params["on_change"], unit])


def converge(params: dict[str, Any], work: Work) -> None:
    changes = _differences(params, work)
    unapplied = STATE / "owed" / params["name"]
    reason = f"{', '.join(map(str, changes))} changed" if changes else ""
    if params["edits_wait_for_reboot"] and any(path.exists() for path in changes):
        work.warnings.append(f"The node {'would need' if work.check_mode else 'needs'} a reboot, because {reason}")
        if not work.check_mode:
            pending.record(params["name"], reason)
            _write(changes, params["verify"])
        reason = ""
    if unapplied.exists() and not changes:
        reason = unapplied.read_text()
        work.change(params["name"], "written by a run that was cut off", "applied")

    commit = CommitConfirm(params["name"])
    needs_confirm = bool(params["confirm_seconds"] and not work.check_mode and (reason or commit.is_open()))
    work.results["needs_confirm"] = needs_confirm
    if needs_confirm:
        reload = [["systemctl", params["on_change"], params["service"]]] if params["service"] else []
        commit.open(changes, [params["command"]] if params["command"] else reload, params["confirm_seconds"])
    if reason and not work.check_mode:
        files.write(unapplied, files.File(reason.encode()))
        _write(changes, params["verify"])
        if params["command"]:
            run(params["command"], timeout=params["command_seconds"])
    if params["service"]:
        _converge_service(params, work, reason)
    if not work.check_mode:
        unapplied.unlink(missing_ok=True)


if __name__ == "__main__":
    main(ARGUMENTS, converge)
