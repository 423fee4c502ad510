"""The gate by itself. tests/lab/test_door.py has it before the real MLflow."""

import asyncio
import base64

import pytest

from rackwright.adapters.images.mlflow_gate import Gate
from rackwright.plan.users import digest

BEARER = (b"authorization", b"Bearer sesame")


def through(path, *headers, method="GET"):
    """The status, and what reached MLflow."""
    passed, sent = [], []

    async def mlflow(scope, _, send):
        passed.append((scope["method"], scope["path"], [value for name, value in scope["headers"] if b"work" in name]))
        await send({"status": 200})

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "method": method, "path": path, "headers": list(headers)}
    asyncio.run(Gate(mlflow, {digest("sesame"): {"team": "red"}})(scope, None, send))
    return sent[0]["status"], passed


@pytest.mark.parametrize("login", [BEARER[1], b"Basic " + base64.b64encode(b"anyone:sesame")])
def test_a_token_chooses_the_workspace_which_is_made_first(login):
    claims = [(name, b"team-blue") for name in (b"x-mlflow-workspace", b"x_mlflow_workspace")]
    assert through("/graphql", (b"authorization", login), *claims) == (
        200,
        [("POST", "/api/3.0/mlflow/workspaces", []), ("GET", "/graphql", [b"team-red"])],
    )


@pytest.mark.parametrize("login", [b"", b"Bearer other", b"Basic x", b"Bearer " + digest("sesame").encode()])
def test_without_one_only_the_health_check_passes(login):
    assert through("/", (b"authorization", login)) == (401, [])
    assert through("/health", (b"authorization", login))[0] == 200


@pytest.mark.parametrize(
    "path",
    [
        "/api/3.0/mlflow/workspaces/team-red",
        "//ajax-api/3.0//mlflow/workspaces",
        "/api/2.0/mlflow/webhooks",
        "/ajax-api/2.0/mlflow/gateway-proxy",
        "/model-versions/get-artifact",
    ],
)
def test_what_reaches_beyond_a_workspace_is_closed(path):
    assert through(path, BEARER, method="POST") == (403, [])
