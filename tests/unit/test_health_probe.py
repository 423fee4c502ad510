"""The probe ``signs`` on a made-up /sys, with the lab's stand-ins for tools, and the readers that it needs."""

import json
import os
import subprocess
from threading import Event

import pytest
from health_evidence import bmc, mlxconfig, mlxlink, nvlink, smart_log

from rackwright.adapters.remote import probe_command
from rackwright.lab.stand_ins import mstflint, pci
from rackwright.lab.stand_ins.gpu.node import smi
from rackwright.lab.stand_ins.package import lay_out
from rackwright.node.health import sysfs, tools, vpd
from rackwright.node.probes import signs
from rackwright.node.readers import READERS

CARD = "0000:18:00.0"
VPD = b"\x82\x04\x00Card\x90\x14\x00PN\x06MCX653SN\x08MT21CARD\x78"
DMI = """\
Handle 0x0011, DMI type 17, 92 bytes
Memory Device
\tTotal Width: 80 bits
\tData Width: 64 bits
\tSize: 64 GB
\tLocator: DIMM_A1
\tBank Locator: Not Specified
\tSerial Number: 80CE0001
\tPart Number: M321R8GA0BB0

Handle 0x0012, DMI type 17, 92 bytes
Memory Device
\tSize: No Module Installed

Handle 0x0030, DMI type 39, 22 bytes
System Power Supply
\tLocation: PSU1
\tSerial Number: To Be Filled By O.E.M.
\tStatus: Present, OK
"""


def printing(text):
    return f"#!/bin/sh\ncat <<'END'\n{text}\nEND\n"


@pytest.fixture
def node(tmp_path, monkeypatch):
    root, port, drive = tmp_path / "sys", "class/infiniband/mlx5_0/ports/1", "class/nvme/nvme0"
    pci.Device(CARD, pci.MELLANOX, 0x101B, 0x020700, 4).write(root)
    (root / "bus/pci/devices" / CARD / "vpd").write_bytes(VPD)
    files = {f"{port}/link_layer": "InfiniBand", f"{port}/phys_state": "5: LinkUp", f"{port}/counters/link_downed": "2"}
    files |= {f"{drive}/transport": "pcie", f"{drive}/serial": "S1  ", "class/nvme/nvme1/transport": "tcp"}
    files |= {"class/dmi/id/product_serial": "SERVER1", "class/dmi/id/bios_version": "1.10"}
    dimm = "devices/system/edac/mc/mc0/dimm3"
    files |= {f"{dimm}/dimm_label": "A1", f"{dimm}/dimm_ce_count": "7", f"{dimm}/dimm_ue_count": "0"}
    lay_out(root, files)
    (root / "class/infiniband/mlx5_0/device").symlink_to(root / "bus/pci/devices" / CARD)
    programs = {name: text.replace("/sys/", f"{root}/") for name, text in mstflint.PACKAGE.files.items()}
    programs |= {"usr/bin/nvme": printing(smart_log()["text"]), "usr/bin/dmidecode": printing(DMI)}
    programs |= {f"usr/bin/mlx{tool}": programs[f"usr/bin/mst{tool}"] for tool in ("link", "config")}
    lay_out(tmp_path, programs)
    monkeypatch.setenv("PATH", f"{tmp_path}/usr/bin:{os.environ['PATH']}")
    monkeypatch.setattr(sysfs, "SYS", root)
    monkeypatch.setattr(tools, "DEV", tmp_path / "dev")
    return root


def test_the_probe_reads_counters_and_lists_the_parts(node):
    pci.count_errors(node, CARD, "correctable", 5)
    seen = json.loads(json.dumps(signs.main()))
    assert seen["failed"] == {}
    counts = {"correctable": 5, "nonfatal": 0, "fatal": 0, "kinds": {"BadTLP": 5}}
    assert seen["aer"] == {CARD: {**counts, "rate_gt_s": 16, "width": 16}}
    assert seen["memory"]["mc0/dimm3"] == {"label": "A1", "corrected": 7, "uncorrected": 0}
    assert seen["links"]["mlx5_0"]["counters"] == {"link_downed": 2, "link_error_recovery": None}
    assert (list(seen["drives"]), seen["bmc"]) == (["nvme0"], {"interface": "none"})
    serials = {part["kind"]: part["serial"] for part in seen["parts"]}
    assert serials.pop("cable").startswith("LAB")
    known = {"system": "SERVER1", "adapter": "MT21CARD", "drive": "S1", "dimm": "80CE0001"}
    assert serials == known | dict.fromkeys(("board", "bios", "power supply"))


def test_the_labs_adapter_is_healthy_until_it_gets_a_fault(node):
    def readings():
        return [READERS[tool](signs.main()["adapters"]["mlx5_0"][tool]["text"]) for tool in ("mlxlink", "mlxconfig")]

    assert [reading.errors for reading in readings()] == [[], []]
    lay_out(node / "bus/pci/devices" / CARD, {"lab-ber": "3E-10", "lab-ordering": "force_relax(1)"})
    cable, settings = readings()
    assert "3.0e-10" in cable.errors[0]
    assert settings.figures["current"]["PCI_WR_ORDERING"] == "force_relax(1)"


def test_the_labs_gpus_give_their_nvlink_counters():
    gpus = [{"uuid": "GPU-a", "nvlinks": 18, "nvlink_down": 5}, {"uuid": "GPU-b", "nvlinks": 18, "nvlink_replays": 2}]
    reading = READERS["nvlink-errors"](smi._links(gpus, True))
    assert (reading.figures["link_count"], len(reading.errors), reading.figures["whole"]) == (35, 1, True)


def test_a_later_reading_skips_the_inventory(node):
    seen = signs.main(with_inventory=False)
    assert not {"parts", "settings", "dmi", "mlxconfig"} & {*seen, *seen["adapters"]["mlx5_0"]}


def test_a_reader_that_fails_or_hangs_hides_no_other():
    end = Event()
    seen = signs.gather({"stuck": end.wait, "broken": lambda: 1 / 0, "fine": lambda: 1}, 1)
    end.set()
    assert (seen["fine"], sorted(seen["failed"])) == (1, ["broken", "stuck"])


def test_the_probe_can_be_shipped_in_one_command():
    command = probe_command("signs", {})
    assert sum(map(len, command)) < 100_000  # Linux takes 128 KiB in one argument, and ssh passes all as one.
    command = [word.replace(".main(**arguments)", ".LIMIT_S") for word in command]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["240"], "")


def test_damaged_product_data_gives_no_half_field():
    assert vpd.parse(VPD) == {"PN": "MCX653", "SN": "MT21CARD"}
    assert all(vpd.parse(VPD[:end]).items() <= vpd.parse(VPD).items() for end in range(len(VPD)))
    assert vpd.parse(b"\xff" * 64) == {}


@pytest.mark.parametrize(
    ("tool", "output"),
    [("mlxlink", mlxlink()), ("mlxconfig", mlxconfig()), ("nvme", smart_log()), ("nvlink-errors", nvlink())],
)
def test_output_that_ends_within_a_line_is_an_error(tool, output):
    text = output["text"]
    assert READERS[tool](text).errors == []
    assert READERS[tool](text[: text.rindex(":" if ":" in text[-30:] else " ") - 3]).errors


def test_nvlink_counters_may_stand_under_their_links_number():
    text = "GPU 0: NVIDIA B200 (UUID: GPU-a)\n\t Link 4:\n\t\t Rx Errors: 2\n\t\t Effective BER: 15e-255\n"
    assert READERS["nvlink-errors"](text).figures["gpus"][0]["links"] == {"4": {"Rx Errors": 2}}


@pytest.mark.parametrize("value", [7, "7", 7.0])
def test_nvme_counts_are_read_as_each_release_prints_them(value):
    reading = READERS["nvme"](smart_log(media_errors=value, critical_warning={"value": 0})["text"])
    assert (reading.figures["media_errors"], reading.errors) == (7, [])


@pytest.mark.parametrize(
    ("event", "is_fault"),
    [
        ("Temperature CPU1 | Upper Critical going high | Asserted | Reading 97 > Threshold 95 degrees C", True),
        ("Temperature CPU1 | Upper Non-critical going high | Asserted", False),
        ("Temperature CPU1 | Upper Critical going high | Deasserted", False),
        ("Power Unit Redundancy | Fully Redundant | Deasserted", True),
        ("Processor CPU_CATERR | State Asserted | Asserted", True),
        ("Processor CPU_CATERR | State Deasserted | Asserted", False),
        ("Power Supply PS1 | Presence detected | Deasserted", True),
        ("Power Supply PS1 | Presence detected | Asserted", False),
        ("Watchdog2 #0x03 | Hard reset | Asserted", True),
        ("Drive Slot / Bay 3 | Parity Check In Progress | Asserted", False),
        ("Critical Interrupt #0x05 |  | Asserted", False),
        ("OEM record c1 | 000157 | 0a0b0c0d0e0f", False),
    ],
)
def test_an_event_is_a_fault_by_ipmitools_words_for_it(event, is_fault):
    figures = READERS["sel"](bmc(event)["events"]["text"]).figures
    assert (figures["whole"], figures["events"][-1]["fault"]) == (True, is_fault)
