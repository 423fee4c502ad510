"""The severity of an Xid, and the forms of a kernel log."""

import pytest

from rackwright.node.probes.gpus import xids
from rackwright.node.readers import xid, xid_catalogue


def line(number, details="pid=1"):
    return f"[12.5] NVRM: Xid (PCI:0000:1c:00): {number}, {details}\n"


def nvlink(number, unit, severity, intr_info, status):
    return line(number, f"{unit}  {severity}   XC0 i0 Link 03 ({intr_info:#010x} {status:#010x} 0x00000000 0x00000000)")


def cleanup(cause):
    return line(45, f"pid=9, name=job, Ch 00000002 caused by previous Xid {cause}")


FATAL, CORRECTED = nvlink(146, "TLW_RX", "Fatal", 0xA, 4), nvlink(146, "TLW_RX", "Nonfatal", 0xA, 1)


@pytest.mark.parametrize(
    ("log", "faults"),
    [
        *((line(number), []) for number in (8, 13, 31, 32, 43, 45, 63, 69, 92, 94, 121, 137)),
        *((line(number), [number]) for number in (1, 48, 54, 62, 64, 74, 79, 95, 109, 119, 140, 149, 171, 999)),
        (CORRECTED, []),
        (FATAL, [146]),
        (FATAL + CORRECTED, [146]),
        (nvlink(146, "TLW_RX", "Nonfatal", 0xA, 3), []),
        (nvlink(146, "TLW_RX", "Nonfatal", 0xA, 5), [146]),
        (nvlink(146, "TLW_RX", "Fatal", 0xA, 1), [146]),
        (nvlink(145, "RLW_RXPIPE", "Nonfatal", 0x06, 1), []),
        (nvlink(145, "RLW_RXPIPE", "Nonfatal", 0x86, 1), [145]),
        (nvlink(149, "NETIR_BER_EVENT", "Nonfatal", 0x13, 0), []),
        (nvlink(149, "NETIR_LINK_EVT", "Fatal", 0x00200011, 0), [149]),
        (nvlink(149, "NETIR_LINK_EVT", "Fatal", 0x02600011, 0), []),
        (line(154, "GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)"), []),
        (line(154, "GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)"), [154]),
        (cleanup(31), []),
        (cleanup(119) + cleanup(13), [119]),
        (nvlink(145, "RLW_REMAP", "Nonfatal", 0x4, 4) + cleanup(145), []),
        ("NVRM: The NVIDIA GPU 0000:1c:00.0 NVRM: (PCI ID: 10de:2330) has NVRM: fallen off the bus", [79]),
    ],
)
def test_an_xid_is_a_fault_unless_nvidia_leaves_the_gpu_in_service(log, faults):
    """The probe keeps one line of a kind, and must not drop the one that matters."""
    for reading in (xid.read(log), xid.read_filtered([xids("echo", log)])):
        assert [event["xid"] for event in reading.figures["events"] if event["hardware"]] == faults
        assert bool(reading.errors) == bool(faults)


def test_the_catalogue_has_as_many_harmless_codes_as_nvidias():
    actions = [xid_catalogue.action(number) for number in range(1, 200)]
    assert (actions.count("ignore"), actions.count("restart_program")) == (22, 48)


@pytest.mark.parametrize(
    "text", ["", "\n", "-- No entries --", "dmesg: read kernel buffer failed", "bash: dmesg: not found", "hello"]
)
def test_no_log_is_not_a_clean_log(text):
    assert xid.read(text).errors


@pytest.mark.parametrize(
    "text", ["[    0.000000] Booting", "Dec 01 09:15:00 gpu01 kernel: eth0 is up", "usb 1-1: new device"]
)
def test_a_log_with_no_xid_is_healthy(text):
    assert xid.read(text).errors == []


@pytest.mark.parametrize(("device", "name"), [("GPU 0000:98:00.0: ", "0000:98:00.0"), ("", "a GPU")])
def test_a_gpu_that_the_driver_cannot_start_logs_no_xid_and_is_an_error(device, name):
    log = f"[  903.610907] NVRM: {device}RmInitAdapter failed! (0x62:0x65:1792)\n" * 2
    assert xid.read(log).errors == [f"the driver failed to start {name}"]
