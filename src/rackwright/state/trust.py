"""The CAs and certificates that a site brings for its users' ways in."""

from typing import Any

from rackwright.base.errors import UsageError
from rackwright.plan import Plan, door, kubernetes
from rackwright.state import pki


def ca(plan: Plan, key: str, file: str | None) -> str:
    """The text of the ca_file under ``access.KEY``. Empty if it names none."""
    if not file:
        return ""
    path = plan.site.folder / file
    try:
        return "".join(pki.certificates(path.read_text(errors="replace")))
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it holds no certificate in PEM"
        raise UsageError(f"access.{key}.ca_file: cannot use {path}: {cause}") from None


def door_certificate(plan: Plan, pem: str) -> str:
    """One that HAProxy would take and clients would refuse must not replace a good one."""
    if reason := pki.unfit_to_serve(pem, list(door.names(plan).values())):
        raise UsageError(f"the secret door_certificate is of no use: {reason}")
    return pem


def issuers(plan: Plan) -> list[dict[str, Any]]:
    """As the API server's AuthenticationConfiguration lists them."""
    if not (oidc := plan.cluster.access.oidc):
        return []
    issuer = {"url": oidc.issuer, "audiences": [oidc.client_id]}
    issuer["certificateAuthority"] = ca(plan, "oidc", oidc.ca_file)
    names = {"username": {"claim": oidc.username_claim, "prefix": kubernetes.OIDC_PREFIX}}
    return [{"issuer": issuer, "claimMappings": names}]
