"""The checkout that holds a site."""

import subprocess
from pathlib import Path

from rackwright.base.errors import UsageError


def git(folder: Path, *arguments: str) -> bytes:
    try:
        done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, check=False)
    except FileNotFoundError:
        raise UsageError("git is missing: install it") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip() or "it found nothing"
        raise UsageError(f"`git {' '.join(arguments)}` failed in {folder}: {cause}")
    return done.stdout


def answer(folder: Path, *arguments: str) -> str:
    return git(folder, *arguments).decode(errors="replace").strip()


def root(folder: Path) -> Path:
    found = Path(answer(folder, "rev-parse", "--show-toplevel"))
    if not (found / "site.yml").is_file():
        raise UsageError(f"{found} has no site.yml: keep the site in a clone of Rackwright")
    return found


def commit(checkout: Path, revision: str) -> str:
    return answer(checkout, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")


def require_clean(checkout: Path, revision: str) -> str:
    """Return the commit, if the checkout holds exactly that."""
    wanted, head = commit(checkout, revision), commit(checkout, "HEAD")
    if wanted != head:
        raise UsageError(f"{checkout} is at {head}, and not at {wanted}")
    if changed := answer(checkout, "status", "--porcelain"):
        raise UsageError(f"AWX runs only what is committed, and {checkout} has more:\n{changed}")
    return wanted
