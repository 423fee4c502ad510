"""Slurm's nodes and jobs, through its commands. Modules, probes and services on the nodes share this."""

import os
import re
import subprocess
from collections.abc import Collection
from typing import NamedTuple

OURS, FAULT = "rackwright: ", "rackwright fault: "
"""How the reason starts when a playbook drains a node, and when monitoring or the prolog does."""
ARRIVAL = OURS + "arrival"
_LIVE = "RUNNING,SUSPENDED,CONFIGURING,COMPLETING,STOPPED,RESIZING,SIGNALING,STAGE_OUT"


class SlurmError(OSError):
    """A command of Slurm failed, or gave no answer."""


class Node(NamedTuple):
    states: list[str]
    """Such as IDLE, and then flags such as DRAIN and NOT_RESPONDING."""
    gres: str
    reason: str
    by: str
    """The user who gave the reason. Slurm's own are by its SlurmUser."""
    since: str = ""
    """When, in the local time."""

    @property
    def is_drained(self) -> bool:
        return "DRAIN" in self.states

    @property
    def is_busy(self) -> bool:
        return not {"ALLOCATED", "MIXED", "COMPLETING"}.isdisjoint(self.states)


def call(*words: str, limit_s: float = 120, accept: Collection[int] = (0,)) -> str:
    # Variables such as SQUEUE_USERS would hide jobs.
    env = {key: value for key, value in os.environ.items() if key in ("PATH", "SLURM_CONF", "SLURM_CONF_SERVER")}
    try:
        done = subprocess.run(
            words, input="", capture_output=True, text=True, errors="replace", env=env, timeout=limit_s, check=False
        )
    except subprocess.TimeoutExpired:
        raise SlurmError(f"`{words[0]}` gave no answer within {limit_s:g} s") from None
    except OSError as error:
        raise SlurmError(f"cannot run {words[0]}: {error.strerror}") from None
    if done.returncode not in accept:
        raise SlurmError(f"`{' '.join(words[:3])}` failed: {(done.stderr.strip() or done.stdout.strip())[-500:]}")
    return done.stdout


def read_nodes(text: str) -> dict[str, Node]:
    """Read the output of `scontrol --oneliner show nodes`."""
    found = {}
    for line in text.splitlines():
        if head := re.match(r"NodeName=(\S+) .*? Gres=(\S+) .*? State=(\S+)", line):
            states = re.findall(r"[A-Z_]+", head[3]) + ["NOT_RESPONDING"] * ("*" in head[3])
            why = re.search(r" Reason=(.*?) \[(\S+)@(\d{4}-\d\d-\d\dT[\d:]+)?\S*\]", line)
            found[head[1]] = Node(states, re.sub(r"\(S:.*?\)", "", head[2]), *(why.groups("") if why else ("", "")))
    return found


def nodes() -> dict[str, Node]:
    return read_nodes(call("scontrol", "--all", "--oneliner", "show", "nodes"))


def controllers() -> dict[str, bool]:
    """Return whether each controller answers. The primary comes first."""
    answers = re.findall(r"^Slurmctld\(\S+\) at (\S+) is (UP|DOWN)", call("scontrol", "ping", accept=(0, 1)), re.M)
    if not answers:
        raise SlurmError("`scontrol ping` names no controller")
    return {name.partition(".")[0]: state == "UP" for name, state in answers}


def drain(names: Collection[str], reason: str) -> None:
    call("scontrol", "update", f"NodeName={','.join(names)}", "State=DRAIN", f"Reason={reason}")


def resume(names: Collection[str]) -> None:
    call("scontrol", "update", f"NodeName={','.join(names)}", "State=RESUME")


def hostnames(places: str) -> list[str]:
    return call("scontrol", "show", "hostnames", places).split() if "[" in places else places.split(",")


def jobs(names: Collection[str]) -> dict[str, list[str]]:
    """Return the jobs that would end with these nodes: those on them, and those whose srun or salloc runs there."""
    columns = "--Format=JobID:|,BatchFlag:|,AllocNodes:|,NodeList:|"
    rows = [
        line.split("|") for line in call("squeue", "--all", "--noheader", f"--states={_LIVE}", columns).splitlines()
    ]
    hosts = {places: hostnames(places) for places in {row[3] for row in rows} - {""}}
    found: dict[str, list[str]] = {}
    for job, is_batch, origin, places, *_ in rows:
        for name in {*hosts.get(places, ()), *([] if is_batch != "0" else [origin])}.intersection(names):
            found.setdefault(name, []).append(job)
    return found
