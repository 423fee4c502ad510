"""A site's Pulumi stack. It lives at the site's state_url, so that any controller finds it."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit

import yaml

from rackwright.base.errors import RackwrightError
from rackwright.base.files import write_atomically
from rackwright.base.paths import content_root
from rackwright.operations.deploy.access import SITE_VARIABLE
from rackwright.site import Site
from rackwright.state.store import open_store, state_folder

RENDER_VARIABLE = "RACKWRIGHT_RENDER_TO"
_SALTS = shutil.ignore_patterns("Pulumi.*.yaml")


def _region() -> str:
    """The controller's AWS region. Without one Pulumi refuses to start, where other S3 clients assume us-east-1."""
    import boto3

    return os.environ.get("AWS_REGION") or boto3.Session().region_name or "us-east-1"


def backend_url(state_url: str) -> str:
    if folder := state_folder(state_url):
        return f"file://{folder}"
    parts = urlsplit(state_url)
    options = {key: values[0] for key, values in parse_qs(parts.query).items()}
    options |= {"s3ForcePathStyle": "true"} if options else {}
    return parts._replace(query=urlencode(options | {"region": _region()})).geturl()


def variables(site: Site, passphrase: str) -> dict[str, str]:
    return {
        SITE_VARIABLE: str(site.folder.resolve()),
        "PULUMI_BACKEND_URL": backend_url(site.cluster.state_url),
        "PULUMI_CONFIG_PASSPHRASE": passphrase,
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "PULUMI_DISABLE_CHECKPOINT_BACKUPS": "true",
    }


def _pulumi(folder: Path, env: dict[str, str], *arguments: str) -> None:
    done = subprocess.run(["pulumi", *arguments], cwd=folder, env=env, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RackwrightError(f"`pulumi {' '.join(arguments)}` failed: {(done.stdout[-4000:] + done.stderr).strip()}")


def select(site: Site, env: dict[str, str]) -> None:
    """Make the stack if it is new. Pulumi wants its salt in a file beside the program, so a copy is put there."""
    store, project, stack = open_store(site.cluster.state_url), content_root() / "pulumi", site.cluster.name
    name = f"Pulumi.{stack}.yaml"
    if store.read(name) is None:
        if folder := state_folder(site.cluster.state_url):
            folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as made:
            scratch = Path(made)
            shutil.copy(project / "Pulumi.yaml", scratch)
            _pulumi(scratch, env, "stack", "select", "--create", stack)
            _pulumi(scratch, env, "config", "set", "--secret", "x", "x")  # A stack that was there gets its salt so.
            salt = next(line for line in (scratch / name).read_bytes().splitlines(True) if b"encryptionsalt" in line)
            store.update(name, lambda found: found or salt)
    write_atomically(project / name, store.read(name) or b"")
    _pulumi(project, env, "stack", "select", stack)


def _copy_charts(folder: Path) -> None:
    """With no cluster to ask, the provider's Helm assumes Kubernetes 1.20, so the copies demand no version."""
    shutil.copytree(content_root() / "charts", folder, copy_function=shutil.copyfile)
    for file in folder.glob("*/Chart.yaml"):
        chart = yaml.safe_load(file.read_bytes())
        chart.pop("kubeVersion", None)
        file.write_text(yaml.safe_dump(chart), encoding="utf-8")


def render(site: Site, env: dict[str, str], folder: Path) -> None:
    """Write the manifests from a stack that is thrown away. The site's own must never see this provider."""
    with tempfile.TemporaryDirectory() as scratch:
        env = env | variables(site, "thrown away") | {"PULUMI_BACKEND_URL": f"file://{scratch}"}
        env["KUBECONFIG"] = os.devnull  # The provider would otherwise ask whichever cluster kubectl uses.
        _copy_charts(Path(scratch, "charts"))
        shutil.copytree(content_root() / "pulumi", project := Path(scratch, "project"), ignore=_SALTS)
        _pulumi(project, env, "stack", "init", site.cluster.name)
        _pulumi(project, env | {RENDER_VARIABLE: str(folder.resolve())}, "up", "--yes", "--skip-preview")
