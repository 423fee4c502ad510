"""The way into the lab: its credentials, and commands that run inside its network."""

import hashlib
import json
import os
import secrets
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from rackwright.base.files import write_atomically
from rackwright.base.paths import content_root
from rackwright.lab import cgroups, home
from rackwright.lab.stand_ins.foreman.records import PROXY
from rackwright.operations.deploy import stack
from rackwright.operations.deploy.access import expiring_kubeconfig
from rackwright.plan.inventory import hosts_file
from rackwright.site.roster import Node
from rackwright.state import hostkeys, pki
from rackwright.state.secrets import BMC, DELIVERED, FOREMAN, PULUMI, SWITCH, initialise
from rackwright.state.vault import Vault
from rackwright.toolchain.launch import environment, replace_process

CA = home.HOME / "ca.crt"
_CONNECTIONS = home.HOME / "connections"
# What a command in the lab sees in place of the machine's own files.
_VIEW = {"/etc/hosts": home.HOME / "hosts", "/etc/ssh/ssh_config": home.HOME / "ssh_config"}


def ensure_key(path: Path) -> str:
    """Make an SSH key unless it is there, and return its public half."""
    public = path.with_suffix(".pub")
    if not public.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        home.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path)
    return public.read_text().strip()


def _make_certificates(ca: str, ca_key: str) -> None:
    """The site's CA signs Foreman's. The BMCs' is signed by itself, as a factory's is."""
    if not home.BMC_PEM.exists():
        certificate, key = pki.new_ca("a BMC")
        signed = pki.issue(ca, ca_key, pki.public_key(key), [PROXY])
        write_atomically(home.FOREMAN_PEM, (signed + key).encode(), mode=0o600)
        write_atomically(home.BMC_PEM, (certificate + key).encode(), mode=0o600)


def prepare() -> None:
    """Make the lab's credentials, once, and the files that use them."""
    plan = home.plan()
    ensure_key(home.SSH_KEY)
    if not home.VAULT_PASSWORD.exists():
        write_atomically(home.VAULT_PASSWORD, secrets.token_hex(20).encode(), mode=0o600)
    vault = Vault(str(home.VAULT_PASSWORD))
    initialise(plan, home.site().secrets_path, vault)
    stored = vault.read(home.site().secrets_path)
    if supplied := {name: secrets.token_hex(8) for name in (SWITCH, DELIVERED, FOREMAN) if name not in stored}:
        vault.write(home.site().secrets_path, stored := stored | supplied)
    passwords = {name: stored[name] for name in (SWITCH, DELIVERED, FOREMAN, BMC, PULUMI) if name in stored}
    write_atomically(home.PASSWORDS, json.dumps(passwords).encode(), mode=0o600)
    write_atomically(CA, stored["ca_certificate"].encode())
    _make_certificates(stored["ca_certificate"], stored["ca_key"])
    if plan.deploys:
        kubeconfig = expiring_kubeconfig(plan, stored["kubernetes_ca"], hours=365 * 24)
        write_atomically(home.KUBECONFIG, json.dumps(kubeconfig).encode(), mode=0o600)

    hosts = ["127.0.0.1 localhost", f"{home.gateway()} {PROXY}", *hosts_file(plan)]
    ssh = [
        f"Host {h.name} {h.name}.{plan.cluster.domain}\n  HostName {h.addresses['management']}"
        for h in plan.hosts.values()
    ]
    ssh.append(
        f"Host *\n  User {plan.cluster.ssh_user}\n  IdentityFile {home.SSH_KEY}\n  IdentitiesOnly yes\n"
        f"  GlobalKnownHostsFile {hostkeys.known_hosts_file(plan.cluster.state_url)}\n"
        "  UserKnownHostsFile /dev/null\n  StrictHostKeyChecking yes"
    )
    for file, lines in zip(_VIEW.values(), (hosts, ssh), strict=True):
        file.write_text("\n".join(lines) + "\n")  # In place, since running commands have it mounted.
    _CONNECTIONS.mkdir(exist_ok=True)


def ssh_command(host: Node, command: Sequence[str]) -> list[str]:
    timeout = f"ConnectTimeout={30 if home.has_machines() else 5}"
    return ["ssh", "-F", str(_VIEW["/etc/ssh/ssh_config"]), "-o", timeout, host.name, "--", *command]


def on_node(host: Node, script: str) -> subprocess.CompletedProcess[str]:
    """Run a shell script as root on a node."""
    ssh = ssh_command(host, ["sudo", "sh", "-ec", shlex.quote(script)])
    command = ["nsenter", f"--target={home.require_up().pid}", "--net", *ssh]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)


def forget_connections() -> None:
    """A shared SSH connection to a node that lost power would hang the next run."""
    for socket in _CONNECTIONS.glob("*"):
        socket.unlink(missing_ok=True)


def _select_stack(env: dict[str, str]) -> None:
    """Once for each clone, since it takes a second."""
    done = home.HOME / "pulumi" / hashlib.sha256(bytes(content_root())).hexdigest()
    if not (done.exists() and (content_root() / "pulumi/Pulumi.lab.yaml").exists()):
        stack.select(home.site(), env)
        done.touch()


def become(command: Sequence[str]) -> NoReturn:
    """Turn this process into ``command``, inside the lab's network."""
    hub = home.require_up()
    env = {key: value for key, value in environment().items() if not key.lower().endswith("_proxy")}
    env |= {
        "ANSIBLE_VAULT_PASSWORD_FILE": str(home.VAULT_PASSWORD),
        "ANSIBLE_SSH_CONTROL_PATH_DIR": str(_CONNECTIONS),
        "AWS_CA_BUNDLE": str(CA),
        "KUBECONFIG": str(home.KUBECONFIG),
        "KUBECACHEDIR": str(home.KUBE_CACHE),
        "PATH": f"{home.PROVIDER.parent}{os.pathsep}{env['PATH']}",
        "PULUMI_HOME": str(home.HOME / "pulumi"),
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
    }
    if home.plan().deploys:
        env |= stack.variables(home.site(), home.password(PULUMI))
        _select_stack(env)
    cgroups.join("controller")
    with Path(f"/proc/{hub.pid}/ns/net").open() as namespace:
        os.setns(namespace, os.CLONE_NEWNET)
    os.unshare(os.CLONE_NEWNS)
    home.run("mount", "--make-rslave", "/")
    for target, source in _VIEW.items():
        home.run("mount", "--bind", source, target)
    replace_process(command, env)
