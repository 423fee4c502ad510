"""A small site with a fabric, and stand-ins for the diagnostics. A lab test holds the dump to the real one."""

from jinja2 import Template
from sites import ROOT, edited

from rackwright.fabric import opensm
from rackwright.fabric.audit import Audit
from rackwright.lab.netfile import FACTORY_SWITCH
from rackwright.node.readers.ibnetdiscover import parse
from rackwright.plan import make_plan
from rackwright.site import load_site
from rackwright.site.cables import End

# leaf01 has rail 0, leaf02 rail 1, and leaf03 the management nodes. Ports 1 to 8 go down, and 9 to 16 up.
WIRED = edited(
    "  box: {",
    """  trainer:
    interfaces: {management: eno1}
    hcas:
      - {use: compute, speed: hdr, pci: "0000:18:00.0"}
      - {use: compute, speed: hdr, pci: "0000:9a:00.0"}
      - {use: ethernet, speed: hdr, pci: "0000:aa:00.0"}
  box: {hcas: [{use: storage, speed: hdr}], """,
    "dgx-h100",
    "trainer",
    "  pods:",
    "  ipoib: {cidr: 10.0.3.0/24}\n  pods:",
)
UNWIRED = WIRED
WIRED += "fabric: {speed: hdr, switch_ports: 16, rail_optimised: true}\n"


def device_of(end):
    return End(end.device, 0) if isinstance(end.port, int) else end


def lids(net):
    return {device: lid for lid, device in enumerate([*(End(name, 0) for name in net.switches), *net.adapters], 1)}


def dump(net, observer=None, names=None):
    """What ``observer`` can reach. ``names`` replaces descriptions, by a switch's name or an adapter's end."""
    net = net.with_aggregation_nodes()
    descriptions = {**dict.fromkeys(net.switches, FACTORY_SWITCH), **net.adapters, **(names or {})}
    numbers, cabled = lids(net), {}
    for end in net.links:
        cabled.setdefault(device_of(end), []).append(end)

    def describe(device):
        is_switch = device.port == 0
        return f'"{"S" if is_switch else "H"}-{net.guid(device):016x}"', descriptions[
            device.device if is_switch else device
        ]

    def port(end):
        return f"[{end.port}]" if isinstance(end.port, int) else f"[1]({net.guid(end) + 1:x}) "

    reached = [device_of(observer or next(iter(net.adapters)))]
    lines, seen = ["#", "# Topology file: generated on Thu Jan  1 00:00:00 2026", "#"], set(reached)
    for device in reached:
        name, description = describe(device)
        if device.port == 0:
            head = (
                f'Switch\t{net.switches[device.device]} {name}\t\t# "{description}" base port 0 lid {numbers[device]}'
            )
        else:
            head = f'Ca\t1 {name}\t\t# "{description}"'
        lines += ["", "vendid=0x2c9", head]
        for end in cabled.get(device, []):
            peer, rate = net.links[end]
            far = device_of(peer)
            (name, description), own = describe(far), f"lid {numbers[device]} lmc 0 " * (device.port != 0)
            lines.append(f'{port(end)}\t{name}{port(peer)}\t\t# {own}"{description}" lid {numbers[far]} {rate}')
            if far not in seen:
                seen.add(far)
                reached.append(far)
    return "\n".join(lines) + "\n"


def findings(wiring, net, **options):
    audit = Audit(wiring, parse(dump(net, **options)))
    return audit.cabling + audit.rates


def wiring_of(folder):
    return make_plan(load_site(folder)).wiring


def opensm_list(name, guids, partitions=(), ipoib_mtu=2044):
    """Render the role's template of one of OpenSM's lists."""
    template = Template((ROOT / f"roles/subnet_manager/templates/{name}.j2").read_text(), trim_blocks=True)
    return template.render(item=opensm.lists(guids, partitions, ipoib_mtu))
