#!/usr/bin/python
"""The teams' accounts, quotas and users in Slurm's database."""

from typing import Any

from ..module_utils import slurm, slurm_accounts
from ..module_utils.node import RefusalError, Work, main, retry

DOCUMENTATION = """
module: slurm_teams
short_description: Give each team an account in Slurm, with its quota of GPUs and its users
description:
  - It runs on a node of the cluster, once slurmctld has registered with slurmdbd.
  - A user who has left a team can submit nothing more in it, and their jobs in it are cancelled.
options:
  cluster: {description: Slurm's ClusterName., type: str, required: true}
  teams:
    description: Each has C(name), C(users), its C(own) GPUs by type, and the C(most) with borrowed ones or null.
    type: list
    elements: dict
    required: true
"""
EXAMPLES = """
- name: Give a team eight GPUs, and let it borrow any
  rackwright.cluster.slurm_teams:
    cluster: pod
    teams: [{name: vision, users: [ada], own: {h100: 8}, most: null}]
"""

ARGUMENTS = {
    "cluster": {"type": "str", "required": True},
    "teams": {"type": "list", "elements": "dict", "required": True},
}


def converge(params: dict[str, Any], work: Work) -> None:
    cluster, teams = params["cluster"], params["teams"]

    def registered() -> slurm_accounts.Found:
        if ("root", "") not in (found := slurm_accounts.read(cluster)).associations:
            raise RefusalError(f"it has no cluster {cluster}")
        return found

    try:
        found = retry(registered, 0 if work.check_mode else 120, "slurmctld has not registered with slurmdbd")
    except RefusalError:
        if work.change("Slurm's accounts", "", "\n".join(team["name"] for team in teams)):
            raise
        return
    # Once before and once after, so that neither a run that is cut off nor a last submission leaves a job.
    leavers = [] if work.check_mode else slurm_accounts.departed(found, teams)
    _cancel(leavers)
    for words in slurm_accounts.commands(found, cluster, teams):
        if work.change("sacctmgr", "", " ".join(words)):
            slurm.call("sacctmgr", "--immediate", *words)
    _cancel(leavers)


def _cancel(leavers: list[tuple[str, str]]) -> None:
    """By id, since scancel refuses the name of a user whom the node no longer knows."""
    listed = slurm.call("squeue", "--all", "--noheader", "--format=%A %a %u").splitlines() if leavers else []
    if jobs := [job for job, account, user in map(str.split, listed) if (account, user) in leavers]:
        slurm.call("scancel", "--quiet", *jobs)


if __name__ == "__main__":
    main(ARGUMENTS, converge)
