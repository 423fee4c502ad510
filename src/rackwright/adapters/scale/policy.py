"""The file system's policy: where new files go, and when they move to the cold pool."""

import re

from rackwright.adapters.scale.filesets import mark
from rackwright.adapters.scale.shell import TEMPORARY, Changes, ScaleError, Shell, listed
from rackwright.site.scale import Owner

_FILE = f"{TEMPORARY}/rackwright.policy"
_COLD_LIMIT_PERCENT = 95


def _heading(client: str) -> str:
    return f"/* {mark(client)}. The next converge undoes any edit. */"


def render(owner: Owner, client: str) -> str:
    assert owner.pools
    hot, lines = owner.pools.hot, [_heading(client)]
    for name, fileset in owner.filesets.items():
        if fileset.cold_after_days:
            # A retained file's access time is the end of its retention.
            since = "MODIFICATION_TIME" if fileset.worm else "ACCESS_TIME"
            lines.append(
                f"RULE 'cool-{name}' MIGRATE FROM POOL '{fileset.pool or hot}' TO POOL '{owner.pools.cold}' "
                f"LIMIT({_COLD_LIMIT_PERCENT}) FOR FILESET('{name}') "
                f"WHERE (DAYS(CURRENT_TIMESTAMP) - DAYS({since})) > {fileset.cold_after_days}"
            )
    for name, fileset in owner.filesets.items():
        if fileset.pool:
            lines.append(f"RULE 'place-{name}' SET POOL '{fileset.pool}' FOR FILESET('{name}')")
    return "\n".join([*lines, f"RULE 'default' SET POOL '{hot}'", ""])


def installed(shell: Shell, owner: Owner) -> str:
    """The file system's policy, which is empty if Scale shows only comments or says that there is none."""
    text = shell.ask("mmlspolicy", owner.file_system, "-L").strip()
    rules = re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL).strip()
    return text if rules and not rules.startswith("No policy") else ""


def differences(
    changes: Changes, shell: Shell, owner: Owner, client: str, facts: dict[str, str], takeover: bool
) -> None:
    if not owner.pools:
        return
    pools = listed(facts.get("storagePools", ""))
    for pool in filter(None, [owner.pools.hot, owner.pools.cold, *(each.pool for each in owner.filesets.values())]):
        if pools and pool not in pools:
            raise ScaleError(f"{owner.file_system} has no pool {pool}. It has: {', '.join(pools)}.")
    before, after = installed(shell, owner), render(owner, client)
    if before and not (takeover or before.startswith(_heading(client))):
        raise ScaleError(
            f"{owner.file_system} has a policy that Rackwright did not write, and a new one replaces all of it. "
            f"Save `mmlspolicy {owner.file_system} -L` and add 'storage' to the site's takeover, or remove 'pools'."
        )
    if before.split() != after.split():
        changes.add("mmchpolicy", owner.file_system, _FILE, "-I", "test", file=(_FILE, after))
        changes.add("mmchpolicy", owner.file_system, _FILE, "-I", "yes")
