"""Installs, holds and simulates packages, with apt and dpkg."""

import re
from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from .node import RefusalError, Work, run

QUIET = {"DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_SUSPEND": "1"}  # needrestart would restart services.
GET = ["apt-get", "--quiet", "--yes", "-oDPkg::Lock::Timeout=300", "-oDPkg::Options::=--force-confold"]
INSTALL = [*GET, "install", "--no-install-recommends", "--fix-broken"]
CHANGE = [*INSTALL, "--ignore-hold", "--allow-change-held-packages", "--allow-downgrades"]
"""Installs even what is held, or older than what is there."""
HOLD = ["apt-mark", "hold"]
FINISH = ["dpkg", "--force-confold", "--configure", "--pending"]


class Package(NamedTuple):
    version: str
    held: bool


def installed() -> dict[str, Package]:
    shown = run(["dpkg-query", "--show", "--showformat=${Package} ${Status} ${Version}\\n"]).stdout
    rows = map(str.split, shown.splitlines())
    return {row[0]: Package(row[4], row[1] == "hold") for row in rows if row[3] == "installed"}


def is_at_least(version: str, least: str) -> bool:
    return not run(["dpkg", "--compare-versions", version, "ge", least], check=False).returncode


def install(request: list[str], *options: str, env: dict[str, str] = QUIET, timeout: int = 1800) -> None:
    run([*INSTALL, *options, "--", *request], env=env, timeout=timeout)


def prepare(env: dict[str, str] = QUIET) -> None:
    """Finish an installation that was cut off, and read the package indexes."""
    if any(Path("/var/lib/dpkg/updates").iterdir()):
        run(FINISH, env=env, check=False, timeout=1800)
    # One unreachable source must not stop packages that another one has.
    run([*GET, "update"], env=env, check=False)


def refuse_removals(request: list[str], replaces: Iterable[str] = ()) -> None:
    """Refuse a request for which apt would remove a package that matches no pattern in ``replaces``."""
    steps = run([*INSTALL, "--simulate", "--", *request], env=QUIET).stdout
    removed = set(re.findall(r"^Remv ([^\s:]+)", steps, re.MULTILINE))
    if others := sorted(removed - {name for pattern in replaces for name in removed if fnmatch(name, pattern)}):
        raise RefusalError(
            f"Installing {', '.join(request)} would remove {', '.join(others)}. Nothing was installed. "
            "Remove what the node can do without, and converge again."
        )


def hold(work: Work, packages: dict[str, Package], patterns: Iterable[str]) -> None:
    loose = sorted({name for p in patterns for name in packages if fnmatch(name, p) and not packages[name].held})
    if loose and work.change("held packages", "", "\n".join(loose)):
        run([*HOLD, *loose])
