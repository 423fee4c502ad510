"""Takes secrets out of a text that is to leave the site."""

import base64
import re
from collections.abc import Callable, Iterable
from urllib.parse import quote

MARK = "(removed)"
_SHORTEST = 4
# Each keeps its first group.
_SHAPES = [
    re.compile(pattern)
    for pattern in (
        r"(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)",
        r"()\beyJ[\w-]{8,}\.[\w-]+\.[\w-]+",  # A service account's or an OIDC provider's token.
        r"()\brwm_[\w-]{20,}",
        r"()(?<![\w.-])[a-z0-9]{6}\.[a-z0-9]{16}(?![\w.-])",  # One of kubeadm's.
        r"(://[^\s/:@]*:)[^\s/@]+(?=@)",
        r"(?i)(\b(?:bearer|basic) )[\w+/.=-]{16,}",
        r"""(?i)((?:password|passphrase|secret_?key|token|signature)\\?["']?(?:=|: ?)\\?["']?)[^\s"'&,\\]+""",
    )
]


def redactor(secrets: Iterable[str]) -> Callable[[str], str]:
    """It removes these, also as URLs and Kubernetes encode them, and whatever has the shape of a credential."""
    forms: set[str] = set()
    for secret in secrets:
        # A key may be logged line by line, and an S3 key without the name before its colon.
        pieces = {secret, *secret.splitlines()} if "\n" in secret else {secret, secret.rpartition(":")[2]}
        forms |= {piece for piece in pieces if not piece.startswith("-----")}
        forms |= {quote(secret, safe=""), base64.b64encode(secret.encode()).decode()}
    known = sorted((form for form in forms if len(form) >= _SHORTEST), key=len, reverse=True)

    def redact(text: str) -> str:
        for form in known:
            text = text.replace(form, MARK)
        for shape in _SHAPES:
            text = shape.sub(rf"\1{MARK}", text)
        return text

    return redact
