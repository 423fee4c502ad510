"""The names of Storage Scale's packages."""

import re

GSKIT = "gpfs.gskit"
PREREQUISITES = ("make", "g++", "numactl")
"""From the distribution: the compilers for mmbuildgpl, and numactl for the attribute numaMemoryInterleave."""


def package_version(version: str) -> str | None:
    """Scale 5.2.3.1 is the package 5.2.3-1."""
    parts = re.fullmatch(r"([0-9]+\.[0-9]+\.[0-9]+)(?:\.([0-9]+))?", version)
    return f"{parts[1]}-{parts[2] or '*'}" if parts else None


def exact_packages(edition: str) -> list[str]:
    """Those that must have exactly that version."""
    return ["gpfs.base", "gpfs.gpl", "gpfs.msg.en-us", f"gpfs.license.{edition}"]
