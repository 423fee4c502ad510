"""What a fault of the lab is."""

from collections.abc import Callable
from dataclasses import dataclass

from rackwright.base.errors import RackwrightError
from rackwright.lab import access, home
from rackwright.lab.fabric import Wire

Action = Callable[[str], object]
"""It gets the victim's name."""


@dataclass(frozen=True)
class Fault:
    layer: str
    victim: str
    code: str
    """What validation must report."""
    plant: Action | None = None
    mend: Action | None = None
    """It must be harmless on a healthy node, and on one that has rebooted since."""
    wire: Wire | None = None
    victims: Callable[[], list[str]] | None = None
    """By default the nodes on which its layer is validated."""

    def possible_victims(self) -> list[str]:
        plan = home.plan()
        return self.victims() if self.victims else [h.name for h in plan.in_service() if plan.covers(self.layer, h)]


def script(text: str) -> Action:
    def act(name: str) -> None:
        done = access.on_node(home.host(name), text)
        if done.returncode:
            raise RackwrightError(f"`{text}` failed on {name}: {done.stderr.strip()}")

    return act
