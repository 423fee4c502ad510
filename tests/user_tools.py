"""A person of the lab, who has nothing but their file."""

import json
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import boto3
import requests
from botocore.config import Config
from botocore.exceptions import ClientError
from lab_tools import LAB, converge, kubectl, lab, on, run

from rackwright.adapters.images import catalogue, metadata
from rackwright.lab import access, home
from rackwright.plan import door

SEARCH = "/api/2.0/mlflow/experiments/search?max_results=100"


def ask(service, path, token=None, method="GET", **options):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    options = {"verify": access.CA, "timeout": 30, **options, "headers": headers | options.get("headers", {})}
    return requests.request(method, f"https://{service}.lab.test{path}", **options)


def pod(script="pass", security=None, **fields):
    """One of vision-dev's."""
    security = {"runAsUser": 2001, "runAsGroup": 3001, "runAsNonRoot": True, **(security or {})}
    container = {
        "name": "test",
        "image": catalogue.own_references(home.plan())["probe"],
        "command": ["python", "-c", script],
        "volumeMounts": [{"name": v["name"], "mountPath": f"/{v['name']}"} for v in fields.get("volumes", ())],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}, **security},
    }
    spec = {"containers": [container], "securityContext": {"seccompProfile": {"type": "RuntimeDefault"}}, **fields}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "test"}, "spec": {**spec, "restartPolicy": "Never"}}


class Person:
    def __init__(self, name, folder, site=LAB):
        self.folder, self.file, self.kubeconfig = folder, folder / f"{name}.json", folder / f"{name}.kubeconfig"
        run("rackwright", "people", "credentials", site, name, "--to", self.file)
        self.given = json.loads(self.file.read_text())
        self.kubeconfig.write_text(json.dumps(self.given["kubeconfig"]))
        self.token = next(iter(self.given["teams"].values()))["token"]
        self.ca = folder / f"{name}.crt"
        self.ca.write_text(self.given["ca_certificate"])

    def kubectl(self, *arguments, **options):
        return kubectl(f"--kubeconfig={self.kubeconfig}", *arguments, **options)

    def create(self, manifest, *options):
        (self.folder / "object.json").write_text(json.dumps(manifest))
        return self.kubectl("create", "-f", self.folder / "object.json", *options, check=False)

    def output_of(self, manifest):
        made = self.create(manifest)
        assert made.returncode == 0, made.stdout
        try:
            self.kubectl(
                "wait", "pod/test", "--for=jsonpath={.status.containerStatuses[0].state.terminated}", "--timeout=120s"
            )
            return self.kubectl("logs", "test").stdout
        finally:
            self.kubectl("delete", "pod", "test")

    @contextmanager
    def job_on(self, node):
        """A pod that runs until `end_job`."""
        script = "import os, time\nwhile not os.path.exists('/signals/end'): time.sleep(1)"
        signals, place = [{"name": "signals", "emptyDir": {}}], {"kubernetes.io/hostname": node}
        made = self.create(pod(script, volumes=signals, nodeSelector=place))
        assert made.returncode == 0, made.stdout
        try:
            self.kubectl("wait", "pod/test", "--for=condition=Ready", "--timeout=240s")
            yield
        finally:
            self.kubectl("delete", "pod", "test", "--ignore-not-found")

    def end_job(self):
        self.kubectl("exec", "test", "--", "python", "-c", "open('/signals/end', 'w')", check=False)

    def job_phase(self):
        return json.loads(self.kubectl("get", "pod/test", "-ojson").stdout)["status"]["phase"]

    def ask(self, service, path, **options):
        return ask(service, path, self.token, verify=self.ca, **options)

    def s3(self):
        session = boto3.session.Session(*self.given["s3"].values(), region_name="us-east-1")
        settings = Config(
            s3={"addressing_style": "path"}, retries={"max_attempts": 0}, connect_timeout=5, read_timeout=10
        )
        return session.client("s3", endpoint_url=self.given["urls"]["objects"], verify=str(self.ca), config=settings)

    def statuses(self):
        """What each of their credentials gets. No model has the name `none`, so 503 means that they were let in."""
        try:
            s3 = self.s3().list_buckets()["ResponseMetadata"]
        except ClientError as error:
            s3 = error.response["ResponseMetadata"]
        paths = {"mlflow": SEARCH, "metadata": "/v1/me", "registry": "/v2/"}
        paths["inference"] = f"/{next(iter(self.given['teams']))}/none/v2"
        found = {service: self.ask(service, path).status_code for service, path in paths.items()}
        said = self.kubectl("get", "pods", check=False)
        api = (
            200
            if not said.returncode
            else 401
            if "logged in" in said.stdout
            else 403
            if "Forbidden" in said.stdout
            else said.stdout
        )
        return found | {"s3": s3["HTTPStatusCode"], "kubernetes": api}


LET_IN = {"mlflow": 200, "metadata": 200, "registry": 200, "inference": 503, "s3": 200, "kubernetes": 200}
REFUSED = dict.fromkeys(LET_IN, 401) | {"s3": 403}


def apply(site, tags="base,people,minio,storage,door"):
    """The next run, of the layers that know of people."""
    done = converge(f"--tags={tags}", site=site)
    run("rackwright", "pulumi", site, "up", "--yes", "--skip-preview", "--non-interactive")
    return done


def send(content, script, node="spare01"):
    """Run a script as root on a node, with this on its standard input."""
    command = access.ssh_command(home.host(node), ["sudo", "sh", "-ec", shlex.quote(script)])
    subprocess.run(command, input=content, check=True)


class Laptop:
    """The spare, blank but for rwmeta and the names that the site's DNS would give. Its user is no member."""

    def __init__(self):
        lab("power", "spare01", "blank")
        for layer in metadata.workflows().layers[1:]:
            unpacked = subprocess.check_output([Path(sys.prefix, "bin/zstd"), "-dc", layer.build() / "blob"])
            send(unpacked, "tar -x -C / --no-overwrite-dir")
        names = " ".join(door.names(home.plan()).values())
        on("spare01", f"echo {home.plan().cluster.kubernetes.address} {names} >>/etc/hosts; useradd -m me")

    def put(self, path, content):
        subprocess.run(self.command(f'mkdir -p "$(dirname {path})" && cat >{path}'), input=content.encode(), check=True)

    def command(self, line, *options):
        ssh = access.ssh_command(home.host("spare01"), ["sudo", "runuser", "-l", "me", "-c", shlex.quote(line)])
        return [ssh[0], *options, *ssh[1:]]

    def __call__(self, line, **options):
        return run(*self.command(line), timeout=600, **options)

    def json(self, line):
        return json.loads(self(f"{line} --json 2>/dev/null").stdout)
