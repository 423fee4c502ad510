"""The file that a site gives a person, and its copy in RWMETA_HOME."""

import json
import os
import shutil
import ssl
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, BaseModel, Field, ValidationError, field_validator

from rwmeta.client import blobs
from rwmeta.errors import Invalid
from rwmeta.fields import explain

_MOST_BYTES = 1 << 20
Url = Annotated[str, Field(pattern=r"^https://")]


class Urls(BaseModel, defer_build=True):
    metadata: Url
    mlflow: Url
    objects: Url
    registry: Url
    inference: Url


class S3Key(BaseModel, defer_build=True):
    access_key: str
    secret_key: str


class Membership(BaseModel, defer_build=True):
    gid: int
    token: str
    context: str
    """Of the kubeconfig."""


class Credentials(BaseModel, defer_build=True):
    format: Literal[1]
    site: str
    name: str
    uid: int
    expires: AwareDatetime | None
    ca_certificate: str
    urls: Urls
    s3: S3Key | None
    teams: dict[str, Membership] = Field(min_length=1)
    kubeconfig: dict[str, Any]

    @field_validator("ca_certificate")
    @classmethod
    def _is_pem(cls, text: str) -> str:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
        except (ssl.SSLError, TypeError):
            raise ValueError("it is no certificate in PEM") from None
        return text


def read(file: Path) -> Credentials:
    with file.open("rb") as opened:
        content = opened.read(_MOST_BYTES + 1)
    try:
        if len(content) > _MOST_BYTES:
            raise ValueError("it is larger than 1 MiB")
        return Credentials.model_validate(json.loads(content))
    except (ValueError, RecursionError) as error:
        cause = explain(error.errors()[0]) if isinstance(error, ValidationError) else error
        raise Invalid(f"{file} is no file from `rackwright people credentials`: {cause}") from None


class Login:
    """The team is the one that was chosen last, or RWMETA_TEAM."""

    def __init__(self, home: Path) -> None:
        folder = home / "login"
        self.credentials = read(folder / "credentials.json")
        self.ca_file, self.kubeconfig = folder / "ca.crt", folder / "kubeconfig"
        self.team = _chosen(self.credentials, os.environ.get("RWMETA_TEAM") or (folder / "team").read_text())
        self.membership = self.credentials.teams[self.team]

    def variables(self) -> dict[str, str]:
        """For kubectl, Helm, MLflow and S3 clients."""
        urls, key = self.credentials.urls, self.credentials.s3
        found = {
            "KUBECONFIG": str(self.kubeconfig),
            "MLFLOW_TRACKING_URI": urls.mlflow,
            "MLFLOW_TRACKING_TOKEN": self.membership.token,
            "MLFLOW_TRACKING_SERVER_CERT_PATH": str(self.ca_file),
            "SITE_CA": str(self.ca_file),
            "SITE_TOKEN": self.membership.token,
            "SITE_REGISTRY": urls.registry.removeprefix("https://"),
            "SITE_INFERENCE": urls.inference,
        }
        if key:
            found |= {"AWS_ACCESS_KEY_ID": key.access_key, "AWS_SECRET_ACCESS_KEY": key.secret_key}
            found |= {"AWS_ENDPOINT_URL": urls.objects, "AWS_CA_BUNDLE": str(self.ca_file)}
            found["AWS_DEFAULT_REGION"] = "us-east-1"
        return found


def _chosen(credentials: Credentials, team: str) -> str:
    if team.lower() not in credentials.teams:
        raise Invalid(f"{credentials.name} is not in the team {team!r}, but in {', '.join(credentials.teams)}")
    return team.lower()


def current(home: Path) -> Login | None:
    return Login(home) if (home / "login/credentials.json").exists() else None


def require(home: Path) -> Login:
    if not (login := current(home)):
        raise Invalid("this needs a cluster: run `rwmeta login FILE`, with the file that its operator gave you")
    return login


def store(home: Path, credentials: Credentials, team: str | None) -> Login:
    team, folder = _chosen(credentials, team or next(iter(credentials.teams))), home / "login"
    texts = {
        "team": team,
        "ca.crt": credentials.ca_certificate,
        "kubeconfig": json.dumps(credentials.kubeconfig | {"current-context": credentials.teams[team].context}),
        "credentials.json": credentials.model_dump_json(),
    }
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name, text in texts.items():
        blobs.write([text.encode()], folder / name, folder, 0o600, time_ns=None)
    return Login(home)


def forget(home: Path) -> None:
    if (home / "login").exists():
        shutil.rmtree(home / "login")
