"""The one file that a person imports with `rwmeta login`."""

import json
import subprocess
import sys
import tempfile
from datetime import datetime, timedelta, timezone
from pathlib import Path

from rackwright.base.errors import RackwrightError
from rackwright.operations.deploy import access
from rackwright.operations.deploy.access import Document
from rackwright.plan import Plan, door, users
from rackwright.plan.users import Person, Tenant
from rackwright.site.access import Oidc
from rackwright.state import pki, secrets, trust
from rackwright.state.vault import Vault


def _token(plan: Plan, ca: str, tenant: Tenant, account: str) -> str:
    """Unlike a certificate, it ends with its service account."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "admin").write_text(json.dumps(access.expiring_kubeconfig(plan, ca, hours=0.1)))
        kubectl = [str(Path(sys.prefix, "bin/kubectl")), f"--kubeconfig={folder}/admin", f"--cache-dir={folder}"]
        options = [f"--namespace={tenant.namespace}", f"--duration={24 * plan.cluster.access.kubeconfig_days}h"]
        command = [*kubectl, "create", "token", account, *options, "--request-timeout=30s"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        remedy = (
            f". Run site.yml and `rackwright pulumi` for {tenant.owner} first." if "not found" in done.stderr else ""
        )
        raise RackwrightError(f"Kubernetes gave no token: {done.stderr.strip()}{remedy}")
    return done.stdout.strip()


def _through_provider(plan: Plan, oidc: Oidc) -> Document:
    arguments = ["get-token", f"--oidc-issuer-url={oidc.issuer}", f"--oidc-client-id={oidc.client_id}"]
    arguments.append("--oidc-extra-scope=profile")
    if ca := trust.ca(plan, "oidc", oidc.ca_file):
        arguments.append(f"--certificate-authority-data={access.encoded(ca)}")
    command = {"command": "kubectl-oidc_login", "args": arguments, "interactiveMode": "IfAvailable"}
    return {"exec": {"apiVersion": access.EXEC_API, **command}}


def of(plan: Plan, person: Person) -> Document:
    site, settings = plan.cluster.name, plan.cluster.access
    names = [
        "ca_certificate",
        "kubernetes_ca",
        secrets.USERS_KEY,
        *([secrets.DOOR] if settings.own_certificate else []),
    ]
    found = secrets.find(names, plan.site.secrets_path, lambda path: Vault().read(path))
    key, ca = found[secrets.USERS_KEY], found["kubernetes_ca"]
    tenants = {f"{site}-{tenant.team}": tenant for tenant in users.tenants(plan, [person]) if tenant.person}
    ends = datetime.now(timezone.utc) + timedelta(days=settings.kubeconfig_days)

    def user(tenant: Tenant) -> Document:
        if settings.oidc:
            return _through_provider(plan, settings.oidc)
        return {"token": _token(plan, ca, tenant, person.account)}

    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": site, "cluster": access.server(plan, ca)}],
        "users": [{"name": name, "user": user(tenant)} for name, tenant in tenants.items()],
        "contexts": [
            {"name": name, "context": {"cluster": site, "user": name, "namespace": tenant.namespace}}
            for name, tenant in tenants.items()
        ],
        "current-context": next(iter(tenants)),
    }
    trusted = found["ca_certificate"]
    if settings.own_certificate:
        trusted += pki.certificates(trust.door_certificate(plan, found[secrets.DOOR]))[-1]
    s3_key = {"access_key": person.access_key, "secret_key": person.s3_secret(key)}
    return {
        "format": 1,
        "site": site,
        "name": person.name,
        "uid": person.uid,
        "expires": None if settings.oidc else ends.isoformat(timespec="seconds"),
        "ca_certificate": trusted,
        "urls": door.urls(plan),
        "s3": s3_key if users.with_s3_keys(plan, [person]) else None,
        "teams": {
            tenant.team: {"gid": tenant.team_gid, "token": tenant.token(key), "context": name}
            for name, tenant in tenants.items()
        },
        "kubeconfig": kubeconfig,
    }
