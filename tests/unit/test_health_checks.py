"""The checks of error counters, cables, drives, the BMC's log and firmware settings."""

import pytest
from evidence import SITE, healthy, judge, put
from gpu_evidence import SLOTS, said
from health_evidence import AFTER, BEFORE, BLACKWELL, BOOT, CABLE, DRIVE, bmc, mlxconfig, mlxlink, nvlink, smart_log
from sites import SHEET, plan_of

from rackwright.acceptance import levels, report
from rackwright.acceptance.checks import CHECKS
from rackwright.acceptance.checks.check import Status
from rackwright.acceptance.checks.parts import parts
from rackwright.acceptance.collect import steps_for

OURS = [name for name, check in CHECKS.items() if "signs" in check.probes and name != "burn-in"]
CONFIG = (BEFORE, "adapters", "mlx5_0", "mlxconfig")
ABSENT = {"status": None, "text": "the tool is not installed"}


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    return plan_of(tmp_path_factory.mktemp("site"), SITE, SHEET)


def run(plan, check, *changes, host="gpu01"):
    """A place that starts with no key is changed in both readings."""
    evidence = healthy(plan)
    for place, value in changes:
        for each in [place] if place[0] in evidence else [(BEFORE, *place), (AFTER, *place)]:
            put(evidence, each, value)
    return CHECKS[check].run(plan, evidence, host)


@pytest.mark.parametrize(
    ("check", "place", "value", "says"),
    [
        ("nvlink-errors", (AFTER, "gpus", "nvlink"), nvlink({"CRC Errors": 2}), "serial 1650001) NVLink 2 raised CRC"),
        ("nvlink-errors", ("gpus", "nvlink"), nvlink({"Replay Errors": 9}), "last reset (Replay Errors: 9)"),
        ("pcie-replays", (AFTER, "gpus", "listed", 1, "pcie_replays"), 66, "63 PCIe packets in 120 s, of 62 allowed"),
        ("pcie-errors", (AFTER, "aer", SLOTS[1], "correctable"), 65, f"GPU 1 at {SLOTS[1]} (serial 1650001)"),
        ("pcie-errors", ("aer", "0000:18:00.0", "fatal"), 1, "adapter mlx5_0 at 0000:18:00.0 (serial MT2300CARD1)"),
        ("pcie-errors", (AFTER, "aer"), {}, "left the bus"),
        ("link-flaps", (AFTER, "links", "mlx5_0", "up"), False, "the cable of gpu01 mlx5_0 (serial MT2300CABLE1)"),
        ("link-flaps", (AFTER, "links", "eno1", "counters", "carrier_down_count"), 3, "carrier_down_count by 2"),
        ("cable-health", CABLE, mlxlink({"Symbol Errors": 5}), "(serial MT2300CABLE1) let 2 errors past correction"),
        ("cable-health", CABLE, mlxlink({"Recommendation": "Bad signal integrity"}), "bad signal integrity"),
        ("cable-health", CABLE, mlxlink({"Symbol BER": None, "Effective Physical BER": "1E-9"}), "1.0e-09"),
        ("drive-health", DRIVE, smart_log(critical_warning=5), "(serial S5DRIVE1) has the critical warning 0x05: too"),
        ("drive-health", DRIVE, smart_log(percent_used=100), "100% of its rated endurance"),
        ("drive-health", (AFTER, "drives"), {}, "no longer answers"),
        ("memory-errors", ("memory", "mc0/dimm0", "uncorrected"), 1, "the DIMM CPU0_DIMM_A1 has had 1 uncorrected"),
        ("bmc-events", (AFTER, "bmc"), bmc("Memory B2 | Correctable ECC | Asserted"), "Memory B2 | Correctable ECC"),
        ("firmware-settings", CONFIG, mlxconfig("force_relax(1)"), "is force_relax(1), and per_mkey(0) on 3 of its"),
        ("firmware-settings", ("adapters", "mlx5_0", "firmware"), "28.50.1000", "(mlx5_0) is 28.50.1000"),
        ("firmware-settings", ("drives", "nvme0", "firmware"), "EPK8", "serial S5DRIVE1) is EPK8"),
    ],
)
def test_a_fault_names_its_part(plan, check, place, value, says):
    result = run(plan, check, (place, value))
    assert result.status is Status.FAIL
    assert says in result.message


@pytest.mark.parametrize(
    ("check", "place", "value"),
    [
        ("pcie-replays", (AFTER, "gpus", "listed", 1, "pcie_replays"), 65),
        ("pcie-errors", (AFTER, "aer", SLOTS[1], "correctable"), 64),
        ("cable-health", CABLE, mlxlink({"Effective Physical Errors": 90, "Raw Physical BER": "3E-7"})),
        ("cable-health", CABLE, mlxlink({"Temperature [C]": "N/A"})),
        ("cable-health", CABLE, mlxlink({"Temperature [C]": "0 [0..0]"})),
        ("bmc-events", (AFTER, "bmc"), bmc(BOOT, "Power Supply PSU2 | Power Supply AC lost | Deasserted")),
        ("bmc-events", (AFTER, "bmc"), bmc(BOOT, free=0)),
        ("link-flaps", (BEFORE, "links", "veth1"), {"physical": False, "up": True, "counters": {}}),
    ],
)
def test_what_a_healthy_part_does_is_no_fault(plan, check, place, value):
    assert run(plan, check, (place, value)).status is Status.PASS


@pytest.mark.parametrize(
    ("changes", "status"),
    [({"Tx packets": 9999, "FEC Errors - 0": 99999}, Status.PASS), ({"Symbol Errors": 1}, Status.FAIL)],
)
def test_blackwells_links_are_judged_by_errors_and_not_by_traffic(plan, changes, status):
    before, after = ((step, "gpus", "nvlink") for step in (BEFORE, AFTER))
    result = run(plan, "nvlink-errors", (before, nvlink((), BLACKWELL)), (after, nvlink(changes, BLACKWELL)))
    assert result.status is status


@pytest.mark.parametrize(
    ("check", "place", "value", "code"),
    [
        ("link-flaps", (AFTER, "boot_id"), "second", "host.unreachable"),
        ("memory-errors", (AFTER, "memory", "mc0/dimm0", "corrected"), 0, "evidence.missing"),
        ("link-flaps", ("links", "mlx5_0", "counters", "link_downed"), 255, "fabric.saturated"),
        ("bmc-events", ("bmc",), bmc(free=0), "bmc.log_full"),
        ("bmc-events", (AFTER, "bmc", "events"), said("SEL has no entries"), "evidence.missing"),
        ("cable-health", CABLE, said("-E- Failed to open device", 1), "evidence.missing"),
        ("nvlink-errors", ("gpus", "complaint"), "NVML: Driver/library version mismatch", "gpu.driver_mismatch"),
        ("pcie-replays", ("gpus", "complaint"), "Unable to determine the device handle", "gpu.missing"),
    ],
)
def test_no_reading_is_an_error(plan, check, place, value, code):
    result = run(plan, check, (place, value))
    assert (result.status, result.code) == (Status.ERROR, code)


@pytest.mark.parametrize(
    ("check", "place", "value", "advice"),
    [
        ("cable-health", CABLE[1:], ABSENT, "mstflint"),
        ("firmware-settings", CONFIG, ABSENT, "mstflint"),
        ("firmware-settings", ("dmi", "failure"), ABSENT, "dmidecode"),
        ("drive-health", DRIVE[1:], ABSENT, "nvme-cli"),
        ("bmc-events", ("bmc", "info"), ABSENT, "ipmitool"),
        ("bmc-events", ("bmc",), {"interface": "no driver"}, "ipmi_devintf"),
    ],
)
def test_without_its_tool_a_check_is_left_out(plan, check, place, value, advice):
    assert advice in run(plan, check, (place, value)).left_out


@pytest.mark.parametrize(
    ("check", "key", "value"),
    [
        ("cable-health", "adapters", {}),
        ("drive-health", "drives", {}),
        ("pcie-errors", "aer", {}),
        ("memory-errors", "memory", {}),
        ("bmc-events", "bmc", {"interface": "none"}),
    ],
)
def test_hardware_that_is_absent_does_not_apply(plan, check, key, value):
    result = run(plan, check, ((key,), value))
    assert (result.status, result.left_out) == (Status.NOT_APPLICABLE, "")


def test_ecc_memory_that_nothing_reports_on_is_left_out(plan):
    assert "EDAC" in run(plan, "memory-errors", (("memory",), {}), (("bmc",), {"interface": "none"})).left_out


def test_a_drive_that_cannot_be_read_hides_no_fault_of_another(plan):
    other = {"serial": "S2", "state": "live", "smart_log": smart_log(critical_warning=4)}
    result = run(plan, "drive-health", (DRIVE, said("timeout", -9)), (("drives", "nvme1"), other))
    assert (result.status, "S2" in result.message) == (Status.FAIL, True)


def test_the_checks_need_only_their_own_two_keys(plan):
    evidence = {key: entry for key, entry in healthy(plan).items() if key.startswith("signs")}
    assert {CHECKS[name].run(plan, evidence, "gpu01").status for name in OURS} == {Status.PASS}


def test_with_no_load_the_level_quick_leaves_nothing_out(plan):
    evidence = {key: entry for key, entry in healthy(plan).items() if not key.startswith("signs-after")}
    evidence["manifest"]["steps"].remove("signs-after")
    for name in OURS:
        result = CHECKS[name].run(plan, evidence, "gpu01")
        assert result.status is Status.PASS if levels.runs(CHECKS[name], "quick") else result.left_out


def test_evidence_from_before_these_checks_is_judged_without_them(plan):
    evidence = {key: entry for key, entry in healthy(plan).items() if not key.startswith("signs")}
    evidence["manifest"]["steps"] = [step for step in evidence["manifest"]["steps"] if not step.startswith("signs")]
    results = judge(plan, evidence)
    assert {result.check for result in results if result.left_out} == set(OURS)
    assert report.build(results, evidence)["verdict"] == "partial"


def test_the_second_reading_follows_a_load(plan):
    assert steps_for(plan, {"signs"}) == ["facts", "signs"]
    assert steps_for(plan, {"signs", "rails"})[-3:] == ["signs", "rails", "signs-after"]


def test_the_parts_include_the_gpus_and_bear_evidence_that_is_absent(plan):
    listed = parts(healthy(plan), "gpu01")
    assert [part["kind"] for part in listed] == ["system", *["gpu"] * 8]
    assert (listed[2]["place"], listed[2]["firmware"]) == (f"GPU 1 ({SLOTS[1]})", "96.00.74.00.0D")
    assert parts({"signs/gpu01": {"error": "cannot be reached"}}, "gpu01") == []
