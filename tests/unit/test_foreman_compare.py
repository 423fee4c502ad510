"""Comparing a host with Foreman, on the stand-in's records."""

import pytest

from rackwright.adapters.foreman import compare
from rackwright.adapters.foreman.api import ForemanError
from rackwright.lab.stand_ins.foreman.records import opened

MAC, BMC_MAC = "02:00:00:00:00:01", "02:00:00:00:00:02"
GROUPS = [{"name": "gpu", "operatingsystem": "o", "medium": "m", "ptable": "p", "pxe_loader": "Grub2 UEFI SecureBoot"}]
WANTED = {"hostgroup": "gpu", "primary": {"name": "gpu03", "mac": MAC}, "bmc": {"name": "gpu03.bmc", "mac": BMC_MAC}}


class Stored:
    def __init__(self, records):
        self.records = records

    def call(self, resource, action, search):
        return {"results": self.records.search(resource, search)}

    def host(self, name):
        return next((self.records.show("hosts", host) for host in self.records.where("hosts", name=name)), None)


def compared(folder, name, *interfaces):
    with opened(folder / "foreman.json") as records:
        records.create("hosts", {"name": name, "interfaces_attributes": list(interfaces)})
        return compare.host(Stored(records), WANTED, GROUPS)


@pytest.mark.parametrize("mac", [MAC, BMC_MAC])
def test_a_mac_that_another_host_has_is_refused_with_that_hosts_name(tmp_path, mac):
    with pytest.raises(ForemanError, match=f"{mac} in nodes.csv.* delete gpu09 in Foreman"):
        compared(tmp_path, "gpu09", {"mac": mac})


@pytest.mark.parametrize(
    ("name", "interface"),
    [("gpu09", {"mac": MAC, "managed": False}), ("gpu09", {"mac": MAC, "virtual": True}), ("gpu03", {"mac": BMC_MAC})],
)
def test_a_mac_that_is_in_no_other_hosts_way_is_taken(tmp_path, name, interface):
    assert compared(tmp_path, name, interface)["interfaces"][0]["mac"] == MAC


def test_a_host_that_copied_its_groups_earlier_loader_gets_the_new_one(tmp_path):
    with opened(tmp_path / "foreman.json") as records:
        records.create("hosts", {"name": "gpu03", "pxe_loader": "Grub2 UEFI"})
        found = compare.host(Stored(records), WANTED, GROUPS)
    assert "pxe_loader: Grub2 UEFI -> Grub2 UEFI SecureBoot" in found["differences"]
