"""The worked example of docs/slow-parts.md is what the search does."""

from sites import ROOT

from rackwright.fabric.culprits import Search
from rackwright.fabric.routes import Part, Routes
from rackwright.site.cables import End

HOSTS = ("gpu1", "gpu2", "gpu3", "gpu4")
RAILS = (0, 1)
SLOW = End("gpu2", "mlx5_0")


def routes():
    """Each rail has one switch, and node N is on its port N."""
    rails = {host: [End(host, f"mlx5_{rail}") for rail in RAILS] for host in HOSTS}
    peer = {rails[host][rail]: End(f"leaf{rail}", port) for port, host in enumerate(HOSTS, 1) for rail in RAILS}
    lids = {end: far.port for end, far in peer.items()}
    peer |= {far: end for end, far in peer.items()}
    return Routes(rails, peer, dict.fromkeys(peer, 400), lids, {f"leaf{rail}": bytes(range(5)) for rail in RAILS})


def test_the_example():
    search, rows = Search(fabric := routes()), []
    while pairs := search.next_pairs():
        rates = {flow: 200 if SLOW in flow else 390 for pair in pairs for flow in fabric.flows(pair)}
        search.record(rates)
        for pair in pairs:
            by_rail = {flow[0].port: rates[flow] for flow in fabric.flows(pair)}
            cells = (len(search.rounds), " and ".join(sorted(pair)), by_rail["mlx5_0"], by_rail["mlx5_1"])
            rows.append(f"| {' | '.join(map(str, cells))} |")
    assert [(found.part, found.other_causes) for found in search.culprits()] == [(Part("cable", *SLOW), ())]
    assert "\n".join(rows) in (ROOT / "docs/slow-parts.md").read_text(), "\n".join(rows)
