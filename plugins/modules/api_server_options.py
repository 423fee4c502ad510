#!/usr/bin/python
"""Changes the options and mounts of a running API server, the way kubeadm's manual does it."""

import json
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..module_utils import files
from ..module_utils import kubeadm_files as given
from ..module_utils.control_plane import MANIFESTS, is_ready, processes, wait, wait_until_ready
from ..module_utils.kubectl import kubectl
from ..module_utils.node import RefusalError, Work, main, run

DOCUMENTATION = """
module: api_server_options
short_description: Give this control plane's API server further options and mounts
description:
  - It also has the API server verify the kubelets, if its cluster was made without that.
  - What others have put in the ConfigMap kubeadm-config stays. The API server restarts if its manifest changes.
  - If it does not become ready, the old manifest is put back, and the task fails.
options:
  config:
    description: The documents that kubeadm init takes. An option that leaves C(arguments) goes back to its value here.
    type: list
    elements: dict
    required: true
  arguments: {description: Options by their names without the leading dashes., type: dict, default: {}}
  volumes: {description: As kubeadm's extraVolumes lists them., type: list, elements: dict, default: []}
"""
EXAMPLES = """
- name: Keep events for a day
  rackwright.cluster.api_server_options:
    config: "{{ kubernetes_init_config }}"
    arguments: {event-ttl: 24h}
  throttle: 1
"""

ARGUMENTS = {
    "config": {"type": "list", "elements": "dict", "required": True},
    "arguments": {"type": "dict", "default": {}},
    "volumes": {"type": "list", "elements": "dict", "default": []},
}
MANIFEST = MANIFESTS / "kube-apiserver.yaml"
APPLIED = given.OURS / "api-server.json"
"""What this module last applied here, so that it can take out what is no longer wanted."""
WORKING = given.OURS / "kube-apiserver.yaml.working"
"""The old manifest, until the API server is ready with the new one."""
POD_LOGS = Path("/var/log/pods")
_VERIFY_KUBELETS = {"kubelet-certificate-authority": str(given.PKI / "ca.crt")}
_CONFIG_MAP = ("--namespace=kube-system", "configmap/kubeadm-config")
Lists = dict[str, list[given.Document]]


def wanted_lists(arguments: dict[str, Any], volumes: list[given.Document]) -> Lists:
    texts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in arguments.items()}
    entries = [{"name": name, "value": value} for name, value in (_VERIFY_KUBELETS | texts).items()]
    return {"extraArgs": entries, "extraVolumes": volumes}


def merged(stored: Lists, applied: Lists, wanted: Lists, initial: Lists) -> Lists:
    """Return the stored entries with the wanted ones. One that is no longer wanted goes back to its initial value."""
    result = {}
    for key, entries in wanted.items():
        names = {entry["name"] for entry in entries}
        dropped = {entry["name"] for entry in applied.get(key, ())} - names
        kept = [entry for entry in stored.get(key, ()) if entry["name"] not in names | dropped]
        result[key] = kept + [entry for entry in initial.get(key, ()) if entry["name"] in dropped] + entries
    return result


def _shown(lists: Lists) -> str:
    entries = (entry for key in ("extraArgs", "extraVolumes") for entry in lists.get(key, ()))
    return "\n".join(sorted(json.dumps(entry, sort_keys=True) for entry in entries))


def _convert(document: str, form: str) -> str:
    """Turn YAML into JSON or back. A node's Python has no YAML, and kubectl does this without the API."""
    command = ["kubectl", "patch", "--local", "--filename=-", "--type=merge", "--patch={}", f"--output={form}"]
    return run(command, stdin=document).stdout


def _put_back() -> None:
    files.write(MANIFEST, files.read(WORKING))
    wait_until_ready()
    WORKING.unlink()


def refuse_crash_loop(since: float) -> None:
    """Fail if a pod that began after this time has exited three times. The kubelet numbers the logs by restart."""
    for log in POD_LOGS.glob("kube-system_kube-apiserver-*/kube-apiserver/[2-9].log"):
        with suppress(FileNotFoundError):  # The kubelet removes old logs.
            is_new = log.stat().st_size and log.stat().st_mtime > since
            if is_new and not processes(("kube-apiserver",)):
                last = log.read_text(errors="replace").strip().rpartition("\n")[2]
                raise RefusalError(f"It keeps exiting, and last said: {last}")


def _restart_with(documents: list[given.Document]) -> None:
    old, running = files.read(MANIFEST), set(processes(("kube-apiserver",)))
    files.write(WORKING, old)
    try:
        with tempfile.TemporaryDirectory(dir="/run") as folder:
            (config := Path(folder, "kubeadm.yml")).write_text(given.config_text(documents))
            run(["kubeadm", "init", "phase", "control-plane", "apiserver", "--config", config])
        if files.read(MANIFEST) != old:
            wait(lambda: running.isdisjoint(processes(("kube-apiserver",))), "The old API server still runs")
            started = time.time()

            def is_up() -> bool:
                refuse_crash_loop(started)
                return is_ready()

            wait(is_up, "The API server is not ready")
    except RefusalError as error:
        _put_back()
        raise RefusalError(f"The API server has its old options back. {error}") from error
    WORKING.unlink()


def _lacks(wanted: Lists) -> bool:
    command = json.loads(_convert(MANIFEST.read_text(), "json"))["spec"]["containers"][0]["command"]
    return any(f"--{entry['name']}={entry['value']}" not in command for entry in wanted["extraArgs"])


def converge(params: dict[str, Any], work: Work) -> None:
    if not MANIFEST.exists():
        return
    if WORKING.exists() and work.change(MANIFEST, "from a run that was cut off", "the last that worked"):
        _put_back()
    by_kind = {document.get("kind"): document for document in params["config"]}
    wanted = wanted_lists(params["arguments"], params["volumes"])
    applied = json.loads(APPLIED.read_text()) if APPLIED.exists() else wanted_lists({}, [])
    stored = json.loads(_convert(kubectl("get", *_CONFIG_MAP, "-ojsonpath={.data.ClusterConfiguration}"), "json"))
    server = stored.get("apiServer", {})
    lists = merged(server, applied, wanted, by_kind["ClusterConfiguration"].get("apiServer", {}))
    cluster = stored | {"apiServer": server | lists}
    before = _shown(applied) if applied != wanted else "(other options)"
    if (applied != wanted or _lacks(wanted)) and work.change(MANIFEST, before, _shown(wanted)):
        _restart_with([by_kind["InitConfiguration"], cluster])
    # kubeadm writes the manifest from this ConfigMap at an upgrade or a join.
    if _shown(server) != _shown(lists) and work.change("kubeadm-config", _shown(server), _shown(lists)):
        patch = {"data": {"ClusterConfiguration": _convert(json.dumps(cluster), "yaml")}}
        kubectl("patch", *_CONFIG_MAP, "--patch", json.dumps(patch))
    if applied != wanted and not work.check_mode:
        files.write(APPLIED, files.File(json.dumps(wanted).encode(), 0o600))


if __name__ == "__main__":
    main(ARGUMENTS, converge)
