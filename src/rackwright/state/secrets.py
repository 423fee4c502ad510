"""Which secrets a site needs, and how they are made once and found afterwards."""

import json
import os
import secrets
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from rackwright.base.errors import UsageError
from rackwright.plan import Plan, core, monitoring, storage_variables
from rackwright.site import Site
from rackwright.state import pki
from rackwright.state.store import Store, open_store
from rackwright.state.vault import Vault

IN_USE = "secrets-in-use.json"
SWITCH = "switch_password"
BMC, DELIVERED, FOREMAN = "bmc_password", "bmc_delivered_password", "foreman_password"
CONSOLE = "console_password"
SCALE_KEY, REPAIR_KEY = "scale_ssh_key", "repair_ssh_key"
CA = ("ca_certificate", "ca_key")
USERS_KEY = "people_key"
"""Users' tokens and S3 keys are derived from it, so none is stored."""
DIRECTORY, DOOR = "directory_password", "door_certificate"
REGISTRY, REGISTRY_PUSH, PULUMI = "registry_password", "registry_push_password", "pulumi_passphrase"
MUNGE_KEY = "munge_key"
BACKUP_KEY, M_KEY, POSTGRESQL_CA = "backup_key", "infiniband_m_key", "postgresql_ca"
# Each is a certificate followed by its key. They are apart from the site's CA, whose key never leaves the controller.
KUBERNETES_CAS = ("kubernetes_ca", "kubernetes_etcd_ca", "kubernetes_front_proxy_ca")
SERVICE_ACCOUNT_KEY = "kubernetes_service_account_key"
KUBERNETES = (*KUBERNETES_CAS, SERVICE_ACCOUNT_KEY, "kubernetes_encryption_key")
DATABASES = {name: f"postgresql_{name}" for name in core.DATABASES}


class MissingSecretError(UsageError):
    """A secret is neither in the environment nor in the site's file."""


def databases(plan: Plan) -> dict[str, str]:
    """Return the secret that holds each database's password."""
    return {name: f"postgresql_{name}" for name in plan.databases}


def needed_to_converge(plan: Plan) -> list[str]:
    names = ["ca_certificate"] if plan.mode("ca") == "managed" else []
    if plan.s3 and plan.mode("minio") == "managed":
        names += [*CA, "minio_root", *(user.secret for user in plan.s3.users)]
    if storage_variables.managed_scale(plan):
        names.append(SCALE_KEY)
    if plan.databases and plan.mode("postgresql") == "managed":
        names += [*CA, POSTGRESQL_CA, BACKUP_KEY, *databases(plan).values()]
    for layer, needs in (
        ("registry", [*CA, REGISTRY, REGISTRY_PUSH]),
        ("kubernetes", [*CA, REGISTRY, PULUMI, USERS_KEY, BACKUP_KEY, *KUBERNETES]),
    ):
        names += needs if plan.cluster.kubernetes and plan.mode(layer) == "managed" else []
    names += [MUNGE_KEY, BACKUP_KEY] if plan.has_own_slurm else []
    names += [REGISTRY_PUSH] if plan.managed("door") else []
    names += [M_KEY] if plan.managed("subnet_manager") else []
    if monitoring.watches_minio(plan):
        names.append(monitoring.S3_SECRET)
    names += [REPAIR_KEY] if plan.mode("repair") == "managed" else []
    return list(dict.fromkeys(names))


def supplied(plan: Plan) -> list[str]:
    """What a converge needs and only the operator knows."""
    names = [SWITCH] if plan.switch_addresses and plan.mode("switches") == "managed" else []
    names += storage_variables.owner_secrets(plan).values() if storage_variables.owner_host(plan) else []
    names += storage_variables.ingest_secrets(plan).values() if plan.mode("ingest") == "managed" else []
    access = plan.cluster.access
    if access.directory and access.directory.bind_dn:
        names.append(DIRECTORY)
    if access.own_certificate and plan.managed("door"):
        names.append(DOOR)
    return [name for name in dict.fromkeys(names) if name not in needed_to_converge(plan)]


def with_access_key(plan: Plan, name: str, secret: str) -> str:
    """An S3 user's secret as ACCESS:SECRET. An external service hands out its own, so it may be stored that way."""
    users = [user for user in plan.s3.users if user.secret == name] if plan.s3 else []
    return f"{users[0].access_key}:{secret}" if users and ":" not in secret else secret


def made_for_provisioning(plan: Plan) -> list[str]:
    installs_foreman = bool(plan.cluster.foreman and plan.cluster.foreman.server)
    return [*([BMC] if plan.mode("bmc") == "managed" else []), *([FOREMAN, *CA] if installs_foreman else [])]


def made_for_installing(plan: Plan) -> list[str]:
    """The secrets that only Foreman's templates need."""
    return [CONSOLE] if plan.cluster.foreman else []


def for_provisioning(plan: Plan, path: Path, read: Callable[[Path], dict[str, str]]) -> dict[str, Any]:
    """The passwords of Foreman and the BMCs, and under `delivered` each node's, where there is one."""
    names = [*([BMC] if plan.mode("bmc") != "off" else []), *([FOREMAN] if plan.cluster.foreman else [])]
    stored = read(path) if path.exists() else {}

    def optional(name: str) -> str:
        return os.environ.get(_variable(name)) or stored.get(name, "")

    delivered = {
        name: optional(f"{DELIVERED}_{name}") or optional(f"{DELIVERED}_{host.group}") or optional(DELIVERED)
        for name, host in plan.hosts.items()
    }
    return {**find(names, path, lambda _: stored), "delivered": delivered}


def _new(name: str) -> str:
    if name == M_KEY:
        return secrets.token_hex(8)
    if name == MUNGE_KEY:
        return secrets.token_hex(64)
    if name in (SCALE_KEY, BACKUP_KEY, REPAIR_KEY):
        return pki.new_ssh_key()
    if name in (*KUBERNETES_CAS, POSTGRESQL_CA):
        return "".join(pki.new_ca(name))
    if name == SERVICE_ACCOUNT_KEY:
        return pki.new_key()
    if name == CONSOLE:  # It is typed by hand, perhaps through a console with another keyboard layout.
        return "".join(secrets.choice("bcdefghjknprstuvx") for _ in range(24))
    # Every BMC takes 16 characters, and some demand each kind of them.
    return f"R-{secrets.token_urlsafe(9)}w7" if name == BMC else secrets.token_hex(20)


def _variable(name: str) -> str:
    return f"RACKWRIGHT_SECRET_{name.upper().replace('-', '_')}"


def find(names: Collection[str], path: Path, read: Callable[[Path], dict[str, str]]) -> dict[str, str]:
    """Take each secret from the environment, or else from the file. A missing one is an error."""
    found = {name: os.environ.get(_variable(name), "") for name in names}
    if not all(found.values()) and path.exists():
        stored = read(path)
        found = {name: value or stored.get(name, "") for name, value in found.items()}
    if missing := [name for name, value in found.items() if not value]:
        remedy = "For a new site or team, or after an update of Rackwright, run `rackwright secrets init`."
        given = (SWITCH, BMC, FOREMAN, DIRECTORY, DOOR)
        if theirs := [name for name in missing if name in given or name.startswith("scale_")]:
            remedy += f" Enter {' and '.join(theirs)} with `ansible-vault edit`, if it is not Rackwright's to make."
        raise MissingSecretError(
            f"secrets missing from {path}: {', '.join(missing)}. If they were lost, restore the file. "
            f"{remedy} Or set {_variable(missing[0])}."
        )
    return found


def every(path: Path, read: Callable[[Path], dict[str, str]]) -> list[tuple[str, str]]:
    """All in the file and all in the environment. A name can be in both."""
    start = _variable("")
    given = [(name.removeprefix(start).lower(), value) for name, value in os.environ.items() if name.startswith(start)]
    return [*(read(path).items() if path.exists() else ()), *given]


def read_one(site: Site, name: str) -> str:
    return find([name], site.secrets_path, lambda path: Vault().read(path))[name]


def _names(content: bytes | None) -> set[str]:
    return set(json.loads(content)["names"]) if content else set()


def mark_in_use(store: Store, names: Collection[str]) -> None:
    """Remember, outside the checkout, that the cluster depends on these."""
    store.update(
        IN_USE, lambda content: json.dumps({"format": 1, "names": sorted({*_names(content), *names})}).encode()
    )


def initialise(plan: Plan, path: Path, vault: Vault) -> list[str]:
    """Make the secrets that the site has never had, and return their names. No secret is ever replaced."""
    values = vault.read(path) if path.exists() else {}
    needed = dict.fromkeys([*needed_to_converge(plan), *made_for_provisioning(plan), *made_for_installing(plan)])
    missing = [name for name in needed if not (values.get(name) or os.environ.get(_variable(name)))]
    lost = set(missing) & _names(open_store(plan.cluster.state_url).read(IN_USE))
    if any(values.get(name) for name in CA):
        lost |= set(missing) & set(CA)
    if lost:
        raise UsageError(
            f"{path} has lost secrets that the site has used: {', '.join(sorted(lost))}. "
            "They are never made again. Restore the file from Git or a backup, or enter them with `ansible-vault edit`."
        )
    if set(missing) & set(CA):
        if plan.mode("ca") != "managed":
            raise UsageError(f"the CA is external: put its ca_certificate and ca_key in {path} with `ansible-vault`.")
        values["ca_certificate"], values["ca_key"] = pki.new_ca(plan.cluster.name)
    values.update({name: _new(name) for name in missing if name not in CA})
    if missing:
        vault.write(path, values)
    return missing
