"""InfiniBand switches that run MLNX-OS, configured from the controller over their SSH command line."""

from rackwright.adapters.switches.runs import Outcome, Records, converge, drift
from rackwright.adapters.switches.settings import Login, Settings

__all__ = ["Login", "Outcome", "Records", "Settings", "converge", "drift"]
