"""The InfiniBand settings in cluster.yml. The docstrings here become the help text that editors show."""

from ipaddress import IPv4Address
from typing import Annotated, Literal

from pydantic import Field

from rackwright.site import fields as f
from rackwright.site.fields import AnyCase, OneOrMore, Section
from rackwright.site.ranges import expand, parse_range

DEFAULT_PARTITION = "default"
DEFAULT_PKEY = 0x7FFF


class Partition(Section):
    """Members are groups, nodes or ranges of nodes. Two limited members cannot talk to each other."""

    pkey: f.PartitionKey | None = None
    """Only the partition named `default` goes without. Every port is at least a limited member of that one."""
    full: OneOrMore[f.Members] = []
    limited: OneOrMore[f.Members] = []


class SwitchSettings(Section):
    """What is known of one switch, or of a range of switches."""

    address: IPv4Address | None = None
    """Where its MLNX-OS answers SSH. A range counts up from here. A switch with none is audited only."""
    guid: f.Guid | None = None
    """Without it, a switch is known by what it is wired to."""
    level: AnyCase[Literal["leaf", "spine", "core"]] | None = None
    """For a switch of cables.csv, in place of the level that its cables suggest."""


class InfiniBand(Section):
    driver: AnyCase[Literal["inbox", "doca-ofed"]] = "inbox"
    """`inbox` keeps an OFED that is there, as on DGX OS. `doca-ofed` needs NVIDIA's repository on the nodes.
    Only NVIDIA's OFED has an OpenSM that can run NDR."""
    subnet_managers: OneOrMore[f.NodeRange] = []
    """The master and then its standbys. By default each fabric's first two nodes, management nodes first."""
    routing_engine: AnyCase[Literal["ftree", "updn", "dnup", "minhop", "dfsssp", "lash", "ar_ftree", "ar_updn"]] = (
        "ftree"
    )
    """`ar_ftree` and `ar_updn` add adaptive routing, and need NVIDIA's OpenSM."""
    adaptive_routing: bool | None = None
    """Tells validation whether the switches route adaptively, and changes nothing on them. By default it finds out,
    and where it cannot, it does not trust the forwarding tables."""
    partitions: dict[f.Key, Partition] = {}
    switches: dict[f.SwitchRange, SwitchSettings] = {}
    switch_user: f.Account = "admin"
    syslog_servers: Annotated[OneOrMore[IPv4Address], Field(max_length=16)] = []
    """Where the switches send their logs."""

    def each_switch(self) -> dict[str, SwitchSettings]:
        """The settings with their ranges expanded. A later entry adds to an earlier one."""
        found: dict[str, SwitchSettings] = {}
        for entry, settings in self.switches.items():
            numbers = parse_range(entry).numbers if "[" in entry else (0,)
            for name, number in zip(expand(entry), numbers, strict=True):
                given = {key: value for key, value in settings if value is not None}
                if settings.address:
                    given["address"] = IPv4Address(min(int(settings.address) + number - numbers[0], 2**32 - 1))
                found[name] = found.get(name, settings).model_copy(update=given)
        return found
