"""One pod on each free GPU node, of the image that jobs use. NCCL, MPI and training are measured in these, so they
meet the devices, limits and settings that a job does."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.jobs import fleets, gpus_of
from rackwright.acceptance.collect.collector import Collector
from rackwright.acceptance.collect.kubernetes import ask
from rackwright.acceptance.collect.remote import PROBES
from rackwright.adapters.images import catalogue
from rackwright.base.errors import RackwrightError
from rackwright.node.probes import agent
from rackwright.plan import kubernetes
from rackwright.plan.kubernetes import GPU, RDMA, VALIDATION

Group = tuple[str, ...]
_SHELL = "/tmp/rsh"
_INSTALL = f"""\
import os, sys
with open({_SHELL!r}, "w") as file:
    file.write("#!" + sys.executable + " -IS\\n" + sys.argv[1])
os.chmod({_SHELL!r}, 0o700)
os.environ["PATH"] += sys.argv[2]
os.execv({_SHELL!r}, [{_SHELL!r}])
"""


def limit_s(collector: Collector) -> int:
    """For one run of a benchmark."""
    return 240 + 6 * collector.plan.cluster.validation.seconds


def _template(collector: Collector) -> dict[str, Any]:
    plan = collector.plan
    osu = "".join(f":{plan.cluster.validation.osu_folder}{part}" for part in ("", "/mpi/pt2pt", "/mpi/collective"))
    env = {**kubernetes.job_environment(plan), "HOME": "/tmp", agent.IDLE: str(3 * limit_s(collector))}
    container = {
        "name": "benchmarks",
        "command": ["python", "-ISc", _INSTALL, (PROBES / "agent.py").read_text(), osu],
        "env": [{"name": name, "value": value.replace("$", "$$")} for name, value in env.items()],
        "startupProbe": {"tcpSocket": {"port": agent.PORT}, "periodSeconds": 1, "failureThreshold": 60},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        "volumeMounts": [{"name": "shm", "mountPath": "/dev/shm"}],
    }
    return {
        "containers": [container],
        "volumes": [{"name": "shm", "emptyDir": {"medium": "Memory"}}],
        "securityContext": {"runAsUser": 65534, "runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "tolerations": [{"operator": "Exists"}],
        "restartPolicy": "Never",
        "automountServiceAccountToken": False,
        "terminationGracePeriodSeconds": 2,
    }


def _left_out(cause: str) -> dict[str, str]:
    return {"error": f"it runs no benchmark pod: {cause}", "code": "benchmarks.left_out"}


def _obstacle(collector: Collector, host: str) -> dict[str, Any] | None:
    if job := collector.gathered["resting"]["busy"].get(host):  # Not even --busy-too can take a job's GPUs.
        return {"error": f"it is left alone: it runs {job}", "left_alone": True}
    results = (CHECKS[name].run(collector.plan, collector.gathered, host) for name in ("node-devices", "pod-traffic"))
    return collector.load_obstacle(host) or next((_left_out(r.message) for r in results if r.code), None)


def start(collector: Collector) -> dict[str, Any]:
    plan = collector.plan
    found = {host: _obstacle(collector, host) for hosts in fleets(plan).values() for host in hosts}
    limits = {
        host: {GPU: gpus_of(plan, host)} | ({RDMA: 1} if plan.hosts[host].hardware.ports("compute") else {})
        for host, obstacle in found.items()
        if not obstacle
    }
    if limits:
        collector.at_end.callback(stop, collector)
        arguments = {"namespace": VALIDATION, "template": _template(collector), "limits": limits}
        arguments["images"] = catalogue.pytorch_by_host(plan)
        answer = ask(collector, "job_pods", "start", 1500 + len(limits), **arguments)
        if "error" in answer:
            raise RackwrightError(f"cannot start the benchmarks' pods: {answer['error']}")
        found |= {host: _left_out(pod["error"]) if "error" in pod else pod for host, pod in answer["hosts"].items()}
    return {f"job-pods/{host}": entry for host, entry in found.items()}


def stop(collector: Collector) -> None:
    ask(collector, "job_pods", "stop", 150, namespace=VALIDATION)


def running(collector: Collector) -> dict[str, list[str]]:
    """The nodes that have a pod, by profile."""
    return {
        profile: [host for host in hosts if "address" in collector.gathered.get(f"job-pods/{host}", {})]
        for profile, hosts in fleets(collector.plan).items()
    }


def address(collector: Collector, host: str) -> str:
    return str(collector.gathered[f"job-pods/{host}"]["address"])


def run(collector: Collector, commands: Mapping[str, str]) -> dict[str, str]:
    """Shell commands by node, all at once. The outputs are in the order in which they ended."""
    pods = {key.partition("/")[2]: entry for key, entry in collector.gathered.items() if key.startswith("job-pods/")}
    hosts, limit = {pod["address"]: host for host, pod in pods.items() if "address" in pod}, limit_s(collector)
    by_address = {place: commands.get(host, ":") for place, host in hosts.items()}  # A pod that hears nothing ends.
    answer = ask(collector, "job_pods", "run", limit + 90, commands=by_address, limit_s=limit)
    if "error" in answer:
        raise RackwrightError(answer["error"])
    return {hosts[place]: output for place, output in answer["outputs"].items() if hosts[place] in commands}


def _launcher(mpi: str, addresses: list[str], each: int) -> list[str]:
    ranks = str(each * len(addresses))
    if mpi == "mvapich":
        shell = ["-launcher", "rsh", "-launcher-exec", _SHELL, "-localhost", addresses[0], "-genvnone"]
        return ["mpiexec.hydra", "-hosts", ",".join(addresses), "-n", ranks, "-ppn", str(each), *shell]
    places = ["--host", ",".join(f"{place}:{each}" for place in addresses), "-np", ranks, "--bind-to", "none"]
    # Release 4 knows the first name, and 5 the second.
    return ["env", f"OMPI_MCA_plm_rsh_agent={_SHELL}", f"PRTE_MCA_plm_ssh_agent={_SHELL}", "mpirun", *places]


def launch(
    collector: Collector, groups: Sequence[Group], mpi: str, each: int, env: Mapping[str, str], program: list[str]
) -> dict[Group, str]:
    """One MPI job on each group of nodes, all at once, with ``each`` ranks on a node."""
    rank = ["env", *(f"{name}={value}" for name, value in env.items()), *program]
    commands = {
        group[0]: "exec " + shlex.join([*_launcher(mpi, [address(collector, host) for host in group], each), *rank])
        for group in groups
    }
    outputs = run(collector, commands)
    return {group: outputs[group[0]] for group in groups}
