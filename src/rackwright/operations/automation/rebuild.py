"""Rebuilds what is stale, on the cluster, with the rights of one member."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from rackwright.operations.deploy import credentials
from rackwright.plan import Plan
from rackwright.state import users


def rebuild(plan: Plan, name: str, rwmeta: Path) -> dict[str, bool]:
    """Whether it went well in each of their teams. One team's failure does not hold up the next."""
    person = users.member(plan, name)
    with tempfile.TemporaryDirectory() as home:
        file = Path(home, "login.json")
        file.write_text(json.dumps(credentials.of(plan, person)))
        env = {key: value for key, value in os.environ.items() if not key.startswith("RWMETA_")} | {"RWMETA_HOME": home}

        def passes(*arguments: str | Path) -> bool:
            return not subprocess.run([rwmeta, *arguments], env=env, stdout=sys.stderr, check=False).returncode

        return {
            team: passes("login", file, "--team", team) and passes("submit", "--stale", "--follow")
            for team in person.teams
        }
