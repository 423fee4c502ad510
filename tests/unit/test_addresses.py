"""No two things in a site can have one address."""

from itertools import combinations

import pytest
import yaml
from sites import ROOT, plan_of, problems_of

from rackwright.site import addresses, load_site

EXAMPLE = ROOT / "inventory/lab"
# Each owner of an address, and where the description gives it.
PLACES = {
    "gateway": ("networks", "management", "gateway"),
    "node": ("nodes", "gpu01", "addresses", "management"),
    "switch": ("infiniband", "switches", "leaf01", "address"),
    "Foreman": ("foreman", "server", "address"),
    "Kubernetes": ("kubernetes", "address"),
    "protocols": ("storage", "scale", "owner", "protocols", "addresses"),
}


def described(*owners):
    """The lab's description, in which the owners have one address that was free."""
    site = yaml.safe_load((EXAMPLE / "cluster.yml").read_text())
    site["infiniband"]["switches"] = {}
    site["storage"]["scale"]["owner"]["protocols"] = {"nodes": "prt1", "addresses": "10.9.9.9", "shared_root": "/ces"}
    site["foreman"].pop("url", None)
    site["foreman"]["server"] = {"name": "admin1", "address": "10.77.0.249", "interface": "eth0"}
    for *path, last in (PLACES[owner] for owner in owners):
        section = site
        for key in path:
            section = section.setdefault(key, {})
        section[last] = "10.77.0.250"
    return yaml.safe_dump(site)


@pytest.mark.parametrize("owner", PLACES)
def test_one_owner_may_have_it(tmp_path, owner):
    site = plan_of(tmp_path, described(owner)).site
    taken = [*addresses.owners(site.cluster, site.nodes), *(claim.address for claim in addresses.claims(site.cluster))]
    assert list(map(str, taken)).count("10.77.0.250") == 1


@pytest.mark.parametrize("owners", list(combinations(PLACES, 2)), ids=" and ".join)
def test_two_owners_are_one_problem(tmp_path, owners):
    (problem,) = problems_of(tmp_path, described(*owners))
    assert problem.message.startswith("duplicate address 10.77.0.250")


def test_a_rails_addresses_have_owners_too():
    site = load_site(ROOT / "inventory/lab-machines")
    node = next(node for node in site.nodes if node.rails)
    assert addresses.owners(site.cluster, site.nodes)[node.rails[-1].ip] == node.name
