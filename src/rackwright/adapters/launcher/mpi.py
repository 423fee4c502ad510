"""Starts MPI jobs through any launcher."""

import shlex
from collections.abc import Mapping, Sequence

from rackwright.adapters.launcher import Group, Launcher


def _mpirun(launcher: Launcher, mpi: str, group: Group, each: int) -> list[str]:
    addresses, shell = [launcher.addresses[host] for host in group], launcher.remote_shell
    ranks = str(each * len(addresses))
    if mpi == "mvapich":
        remote = ["-launcher", "rsh", "-launcher-exec", shell, "-localhost", addresses[0], "-genvnone"]
        return ["mpiexec.hydra", "-hosts", ",".join(addresses), "-n", ranks, "-ppn", str(each), *remote]
    places = ["--host", ",".join(f"{place}:{each}" for place in addresses), "-np", ranks, "--bind-to", "none"]
    # Release 4 knows the first name, and 5 the second.
    return ["env", f"OMPI_MCA_plm_rsh_agent={shell}", f"PRTE_MCA_plm_ssh_agent={shell}", "mpirun", *places]


def launch(
    launcher: Launcher, groups: Sequence[Group], mpi: str, each: int, env: Mapping[str, str], program: list[str]
) -> dict[Group, str]:
    """Run one MPI job on each group of nodes, all at once, with ``each`` ranks on a node."""
    rank = ["env", *(f"{name}={value}" for name, value in env.items()), *program]
    commands = {group[0]: "exec " + shlex.join([*_mpirun(launcher, mpi, group, each), *rank]) for group in groups}
    outputs = launcher.run(commands)
    return {group: outputs[group[0]] for group in groups}
