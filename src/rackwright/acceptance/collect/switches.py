"""Reads the settings of the switches that have a command line."""

from typing import Any

from rackwright.acceptance.collect.collector import Collector
from rackwright.adapters.remote import in_parallel
from rackwright.base.errors import RackwrightError
from rackwright.plan.fabric_variables import switch_settings
from rackwright.state import hostkeys, secrets


def collect(collector: Collector) -> dict[str, Any]:
    from rackwright.adapters import switches  # netmiko takes a second to import.

    plan = collector.plan
    password, known_hosts = collector.secret(secrets.SWITCH), hostkeys.known_hosts_file(plan.cluster.state_url)

    def read(name: str) -> dict[str, Any]:
        login = switches.Login(
            str(plan.switch_addresses[name]), plan.cluster.infiniband.switch_user, password, known_hosts
        )
        own: dict[str, Any] = {
            "split_ports": plan.wiring.switches[name].split_ports,
            "embedded_sm_off": plan.mode("subnet_manager") == "managed",
        }
        try:
            return {"drift": switches.drift(login, switches.Settings(name, **own | switch_settings(plan)))}
        except RackwrightError as error:
            return {"error": str(error), "code": "switch.unreachable"}

    return {f"switches/{name}": entry for name, entry in in_parallel(read, plan.switch_addresses, 16).items()}
