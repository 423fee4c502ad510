"""The racks' routers: a real BIRD in the hub, which learns each node's pods by eBGP."""

import subprocess
from pathlib import Path

from rackwright.lab import home, image
from rackwright.plan.requests import bgp_sessions

_ASN = 65000


def prepare() -> Path | None:
    """Return a root that has BIRD, if the site's pods need a router."""
    return image.extracted(("bird2",)) if bgp_sessions(home.plan()) else None


def _config() -> str:
    """Return what `rackwright plan` asks of the network team, in BIRD's words."""
    lines = [f"router id {home.gateway()};", "protocol device {}", "protocol kernel { ipv4 { export all; }; }"]
    for index, session in enumerate(bgp_sessions(home.plan())):
        lines += [
            f"protocol bgp {{ local {session['peers'][0]} as {_ASN};",
            f'neighbor range {session["from"]} as {session["asn"]}; dynamic name "subnet{index}_";',
            f"ipv4 {{ import where net ~ [ {session['routes']}+ ]; export none; }}; }}",
        ]
    return "\n".join(lines) + "\n"


def serve() -> None:
    """Run in the hub's namespace. BIRD is in the hub's control group, and ends with it."""
    if root := prepare():
        (config := home.HUB / "bird.conf").write_text(_config())
        libraries = root / "usr/lib/x86_64-linux-gnu"
        loader: list[str | Path] = [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries]
        subprocess.Popen([*loader, root / "usr/sbin/bird", "-f", "-c", config, "-s", home.HUB / "bird.ctl"])
