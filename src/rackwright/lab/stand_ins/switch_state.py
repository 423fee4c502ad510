"""What the stand-in switch remembers, and how its `show` commands print that."""

from datetime import datetime, timezone

from pydantic import BaseModel

CAGED_PORTS = 64  # With this many it is a QM9700, whose ports come two to a cage.
FACTORY_NAME = "switch-1a2b3c"
# These stand in for the secrets of a real configuration, so that a test can look for leaks.
PASSWORD_HASH = "$6$standin$NotARealHashOfAnything"
COMMUNITY = "standin-community"


class Configuration(BaseModel):
    name: str = FACTORY_NAME
    ntp_on: bool = False
    ntp_servers: dict[str, bool] = {}  # Whether each is enabled.
    syslog_servers: list[str] = []
    sm_on: bool = False
    split: set[int] = set()
    shut: set[str] = set()


class Memory(BaseModel):
    ports: int
    split_ready: bool = False
    boots: int = 0
    running: Configuration = Configuration()
    saved: Configuration = Configuration()

    @property
    def caged(self) -> bool:
        return self.ports == CAGED_PORTS

    @property
    def split_words(self) -> str:
        return "port-type split-2" if self.caged else "module-type qsfp-split-2"

    def port_names(self) -> dict[int, str]:
        if self.caged:
            names = [f"1/{cage}/{port}" for cage in range(1, self.ports // 2 + 1) for port in (1, 2)]
        else:
            names = [f"1/{port}" for port in range(1, self.ports + 1)]
        return dict(enumerate(names, 1))

    def interfaces(self) -> dict[str, int]:
        """Each interface that exists now, and its port."""
        return {
            name + half: port
            for port, name in self.port_names().items()
            for half in (("/1", "/2") if port in self.running.split else ("",))
        }

    def reboot(self) -> None:
        self.running, self.boots = self.saved.model_copy(deep=True), self.boots + 1


def _running_config(memory: Memory) -> str:
    config, names = memory.running, memory.port_names()
    network = [f"   logging vrf default {server}" for server in config.syslog_servers]
    for server, enabled in config.ntp_servers.items():
        network += [f"{'no' if enabled else '  '} ntp server {server} disable", f"   ntp server {server} version 4"]
    sections = {
        "Running-config temporary prefix mode setting": ["no cli default prefix-modes enable"],
        "IB Interface configuration": [
            *(f"   interface ib {names[port]} {memory.split_words} force" for port in sorted(config.split)),
            *(f"   interface ib {name} shutdown" for name in sorted(config.shut)),
        ],
        "Subnet Manager configuration": [f"   ib smnode {config.name} enable"] if config.sm_on else [],
        "Other IP configuration": [f"   hostname {config.name}"] if config.name != FACTORY_NAME else [],
        "Local user account configuration": [f"   username admin password 7 {PASSWORD_HASH}"],
        "SNMP configuration": [f"   snmp-server community {COMMUNITY} ro"],
        "Network management configuration": network + (["   ntp enable"] if config.ntp_on else []),
        "Persistent prefix mode setting": ["cli default prefix-modes enable"],
    }
    now = f"{datetime.now(timezone.utc):%Y/%m/%d %H:%M:%S %z}"
    header = f'##\n## Running database "initial"\n## Generated at {now}\n## Hostname: {config.name}\n##'
    return "\n\n".join([header, *("\n".join(["##", f"## {k}", "##", *v]) for k, v in sections.items() if v)])


def _status(memory: Memory) -> str:
    row = "{:<12}{:<14}{:<21}{:<21}{}".format
    rows = [row("Interface", "Description", "IB Subnet", "Logical port state", "Physical port state"), "-" * 87]
    for name in memory.interfaces():
        physical = "Disabled" if name in memory.running.shut else "Polling"
        rows.append(row(f"IB{name}", "", "infiniband-default", "Down", physical))
    return "\n".join(rows)


def _yes(value: bool) -> str:
    return "yes" if value else "no"


def show(memory: Memory, what: str) -> str | None:
    """The output of `show WHAT`, or None if there is no such command."""
    match what:
        case "running-config":
            return _running_config(memory)
        case "interfaces ib status":
            return _status(memory)
        case "configuration files":
            unsaved = _yes(memory.running != memory.saved)
            return f"initial (active)\n\nActive configuration: initial\nUnsaved changes     : {unsaved}"
        case "ntp":
            return f"NTP is administratively            : {'enabled' if memory.running.ntp_on else 'disabled'}"
        case "ib sm":
            return "enable" if memory.running.sm_on else "disable"
        case "system profile":
            return f"Profile                : ib\nSplit Ready            : {_yes(memory.split_ready)}"
        case "version":
            return "Product name:      MLNX-OS\nProduct release:   Rackwright stand-in"
    return None
