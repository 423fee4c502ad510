"""Evidence of Slurm and of the login nodes."""

from typing import Any

from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.slurm import JOB_MEMORY_MIB
from rackwright.acceptance.collect.collector import Collector
from rackwright.adapters.remote import PROBES, in_parallel
from rackwright.plan import slurm
from rackwright.state.users import everyone


def hosts(collector: Collector) -> dict[str, Any]:
    plan = collector.plan

    def probe(name: str) -> dict[str, Any]:
        host, in_slurm = plan.hosts[name], plan.covers("slurm", plan.hosts[name])
        wanted = {"in_slurm": in_slurm, "runs_jobs": host.scheduler == "slurm", "is_login": host.role == "login"}
        return collector.obstacle(name) or collector.remote.probe(name, "slurm", 240, action="host", **wanted)

    names = [host.name for host in plan.in_service() if plan.covers("slurm", host) or plan.covers("login", host)]
    return {f"slurm-host/{name}": answer for name, answer in in_parallel(probe, names).items()}


def nodes(collector: Collector) -> dict[str, Any]:
    entries = {
        host.name: collector.gathered.get(f"slurm-host/{host.name}", {}) for host in slurm.members(collector.plan)
    }
    running = [name for name, entry in entries.items() if entry.get("slurmd") == {"failure": None}]
    return {"slurm": collector.slurm_controllers().ask("slurm", "nodes", 300, running=running)}


def accounts(collector: Collector) -> dict[str, Any]:
    plan = collector.plan
    wanted = {"cluster": plan.cluster.name, "teams": slurm.accounts(plan, everyone(plan))}
    return {"slurm-accounts": collector.slurm_controllers().ask("slurm", "accounts", 300, **wanted)}


def _obstacle(collector: Collector, host: str) -> dict[str, Any] | None:
    if job := collector.gathered["resting"]["busy"].get(host):
        return {"error": f"it is left alone: it runs {job}", "left_alone": True}
    if obstacle := collector.load_obstacle(host):
        return obstacle
    if (result := CHECKS["slurm-node"].run(collector.plan, collector.gathered, host)).code:
        return {"error": result.message, "code": result.code}
    if "DRAIN" in (node := collector.gathered["slurm"]["nodes"][host])["states"]:
        return {"error": f"it takes no job while it is drained: {node['reason']}", "left_alone": True}
    return None


def jobs(collector: Collector) -> dict[str, Any]:
    plan = collector.plan
    found = {host.name: _obstacle(collector, host.name) for host in slurm.members(plan) if host.state == "active"}
    requests = {
        name: [f"--partition={plan.hosts[name].profile}", f"--mem={JOB_MEMORY_MIB}M"]
        + (["--gres=gpu:1"] if plan.hosts[name].hardware.gpus else [])
        for name, obstacle in found.items()
        if not obstacle
    }
    if requests:
        script, limit_s = (PROBES / "in_job.py").read_text(), 300 + 5 * len(requests)
        answer = collector.slurm_controllers().ask("slurm", "jobs", limit_s, requests=requests, script=script)
        found |= answer.get("hosts") or dict.fromkeys(requests, answer)
    return {f"slurm-job/{name}": entry for name, entry in found.items()}
