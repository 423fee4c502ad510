"""Names a mount point's unit."""

from collections.abc import Callable


def mount_unit(path: str) -> str:
    """As `systemd-escape --path` does, for a path of letters, digits, dots and hyphens."""
    return path.strip("/").replace("-", r"\x2d").replace("/", "-") + ".mount"


class FilterModule:
    def filters(self) -> dict[str, Callable[..., str]]:
        return {"mount_unit": mount_unit}
