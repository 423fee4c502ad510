"""Node classes, their settings, and which of those a running daemon has yet to take."""

import re

from rackwright.adapters.scale.shell import Changes, Shell, column, listed

# The daemon reads these when it starts, and reports them as they were given.
_READ_AT_START = ("verbsPorts", "verbsRdma", "verbsRdmaSend", "pagepool", "maxFilesToCache", "maxStatCache")
_SAME = {"yes": "1", "enable": "1", "no": "0", "disable": "0"}


def _plain(value: str | None) -> str | None:
    """Scale prints 16G as 16384M or in bytes, and yes as 1."""
    if size := re.fullmatch(r"([0-9]+)([KMGT])", (value or "").upper()):
        return str(int(size[1]) << 10 * ("KMGT".index(size[2]) + 1))
    return value and _SAME.get(value.lower(), value.strip())


def configured(shell: Shell) -> dict[tuple[str, str], str]:
    """Each value by its attribute and its node or class, which is empty for the whole cluster."""
    rows = shell.rows("mmlsconfig")
    return {(row["configParameter"], where): row["value"] for row in rows for where in listed(row["nodeList"]) or [""]}


def differences(
    changes: Changes,
    shell: Shell,
    everywhere: dict[str, str],
    by_class: dict[str, dict[str, str]],
    members: dict[str, list[str]],
    exists: bool,
) -> None:
    """Without -i, mmchconfig leaves a running daemon as it is."""
    values = configured(shell) if exists else {}
    rows = shell.rows("mmlsnodeclass", "--user") if exists else []
    classes = {column(row, 7): listed(column(row, 10)) for row in rows}

    def set_values(wanted: dict[str, str], where: str, reset: set[str]) -> set[str]:
        def value(key: str) -> str | None:
            return values.get((key, where), None if key in reset else values.get((key, "")))

        due = {key: wanted[key] for key in wanted if key in reset or _plain(value(key)) != _plain(wanted[key])}
        if due:
            scope = ("-N", where) if where else ()
            changes.add("mmchconfig", ",".join(f"{key}={value}" for key, value in due.items()), *scope)
        return set(due)

    reset = set_values(everywhere, "", set())  # A value for the whole cluster drops those of the classes.
    for name, nodes in members.items():
        if nodes and name not in classes:
            changes.add("mmcrnodeclass", name, "-N", ",".join(nodes))
        elif nodes and not set(nodes) <= set(classes[name]):
            changes.add("mmchnodeclass", name, "replace", "-N", ",".join(nodes))
        if nodes:
            set_values(by_class[name], name, reset)


def waiting(shell: Shell, wanted: dict[str, str]) -> str | None:
    """Why this node's daemon must restart, if it must."""
    running = {row["name"]: row["value"] for row in shell.rows("mmdiag", "--config")}
    keys = [key for key in _READ_AT_START if key in wanted and key in running]
    stale = [
        f"{key} changes from {running[key] or 'nothing'} to {wanted[key]}"
        for key in keys
        if _plain(running[key]) != _plain(wanted[key])
    ]
    return f"Storage Scale's {', '.join(stale)}" if stale else None
