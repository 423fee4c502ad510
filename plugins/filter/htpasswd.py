"""A password as a registry's htpasswd file holds it."""

import base64
import hashlib
from collections.abc import Callable

import bcrypt


def hashed(password: str) -> str:
    """The salt follows from the password, which is random, so that a second run writes the same file.

    The cost is low for the same reason, and because the registry pays it on every request.
    """
    salt = base64.b64encode(hashlib.sha256(f"salt {password}".encode()).digest(), b"./")[:21]
    return bcrypt.hashpw(password.encode(), b"$2b$05$" + salt + b".").decode()


class FilterModule:
    def filters(self) -> dict[str, Callable[[str], str]]:
        return {"bcrypt": hashed}
