"""Accounts, time, SSH, upgrades, trust and tools. They judge outcomes, so they suit an external layer too."""

from dataclasses import replace

from rackwright.acceptance.checks.check import (
    Evidence,
    Result,
    fact,
    failed,
    found,
    left_out,
    not_applicable,
    on_each_host,
    passed,
)
from rackwright.plan import Plan
from rackwright.plan.benchmark_programs import install_advice
from rackwright.site.roster import Node

MAX_CLOCK_OFFSET_S = 0.1
ORPHAN_STRATUM = 10  # What the base role has the time keepers claim when they are on their own.


def accounts(plan: Plan, evidence: Evidence, host: Node) -> Result:
    cluster = plan.cluster
    if not (cluster.users or cluster.teams):
        return not_applicable("the description has no users or teams")
    users, groups = fact(evidence, host.name, "users"), fact(evidence, host.name, "groups")
    wrong = [
        f"group {name} is not gid {team.gid}" for name, team in cluster.teams.items() if groups.get(name) != team.gid
    ]
    for name, user in cluster.users.items():
        account = users.get(name) or {"uid": None, "gids": []}
        teams = sorted(team for team, entry in cluster.teams.items() if entry.gid in account["gids"])
        if account["uid"] != user.uid:
            wrong.append(f"user {name} is not uid {user.uid}")
        elif teams != sorted(set(user.teams)):
            wrong.append(f"user {name} is in the teams [{', '.join(teams)}], not [{', '.join(user.teams)}]")
    return failed("base.accounts", "; ".join(wrong)) if wrong else passed("users and teams have their ids")


def clock(plan: Plan, evidence: Evidence, host: Node) -> Result:
    state = fact(evidence, host.name, "clock")
    if not state["synchronised"]:
        return failed("base.clock", "the clock is not synchronised")
    if plan.cluster.time_servers and state.get("stratum", 0) >= ORPHAN_STRATUM:
        return failed("base.clock", "the clock follows the management nodes, but they reach no time server")
    if state["offset_s"] is None:
        return passed("the clock is synchronised")
    offset = abs(state["offset_s"])
    message = f"the clock is {offset * 1000:.1f} ms off its source, and may be {MAX_CLOCK_OFFSET_S * 1000:g} ms"
    return replace(
        failed("base.clock", message) if offset > MAX_CLOCK_OFFSET_S else passed(message),
        measured={"offset_s": offset},
        target={"offset_s": MAX_CLOCK_OFFSET_S},
        target_source="a fixed ceiling, close enough to order logs across nodes",
    )


def ssh(plan: Plan, evidence: Evidence, host: Node) -> Result:
    settings = fact(evidence, host.name, "sshd")
    if settings["passwordauthentication"] == "yes":
        return failed("base.ssh", "sshd takes passwords")
    return passed("sshd takes no passwords")


def upgrades(plan: Plan, evidence: Evidence, host: Node) -> Result:
    if fact(evidence, host.name, "unattended_upgrades"):
        return failed("base.upgrades", "unattended upgrades are on")
    if loose := fact(evidence, host.name, "unheld_kernels"):
        return failed("base.upgrades", f"{', '.join(loose)} is not held")
    return passed("unattended upgrades are off, and no kernel package is free to move")


def trust(plan: Plan, evidence: Evidence, host: Node) -> Result:
    if found(evidence, "ca")["fingerprint"] not in fact(evidence, host.name, "trusted"):
        return failed("ca.untrusted", "does not trust the site's CA")
    return passed("trusts the site's CA")


def tools(plan: Plan, evidence: Evidence, host: Node) -> Result:
    if missing := [name for name, there in fact(evidence, host.name, "tools").items() if not there]:
        if plan.mode("benchmarks") == "managed":
            return failed("benchmarks.missing", f"cannot run {', '.join(missing)}. {install_advice(missing)}")
        is_used = {"fio": plan.cluster.storage.shared, "ib_write_bw": host.hardware.hcas}
        if needed := [name for name in missing if is_used.get(name, True)]:
            return left_out(f"cannot run {', '.join(needed)}. {install_advice(needed)}")
    return passed("has the benchmark programs")


CHECKS = [
    on_each_host("accounts", accounts, "base"),
    on_each_host("clock", clock, "base"),
    on_each_host("ssh", ssh, "base"),
    on_each_host("upgrades", upgrades, "base"),
    on_each_host("trust", trust, "ca", probes=("ca",)),
    on_each_host("tools", tools, "benchmarks"),
]
