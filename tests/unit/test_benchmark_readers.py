"""nccl-tests, OSU and perftest."""

import json
import re

import pytest
from sites import CAPTURES, cli_json

from rackwright.node.readers import READERS

NCCL = """\
# nThread 1 nGpus 1 minBytes 8 maxBytes 1024 step: 2(factor)
#  Rank  0 Group  0 Pid 1 on a device  0 [0x00] GPU
#  Rank  1 Group  0 Pid 2 on b device  0 [0x00] GPU
a:1:1 [0] NCCL INFO NCCL_ALGO set by environment to Ring
a:1:1 [0] NCCL INFO Using network IB
a:1:1 [0] NCCL INFO Channel 00/0 : 0[0] -> 1[0] [send] via NET/IB/0/GDRDMA
  512  128  float  sum  -1  1.6e+07  9.00  9.50  0  11.0  8.00  8.00  0
 1024  256  float  sum  -1     12.0  7.00  7.50  0  11.0  8.00  8.00  N/A
# Out of bounds values : 0 OK
# Avg bus bandwidth    : 8.25
"""
OSU = "# OSU MPI Bandwidth Test v7.5\n# Size      Bandwidth (MB/s)    Validation\n1    0.95   Pass\n"
OSU += "4194304   2000.00   Pass\n"
HEADER = "#  size  count  type  redop  root  time  algbw  busbw  #wrong  time  algbw  busbw  #wrong\n"
NVLINK = NCCL.replace(
    "network IB", "network Socket\na:1:1 [0] NCCL INFO comm 0x1 nRanks 2 nNodes 1 localRank 0 MNNVL 1"
)
NVLINK = NVLINK.replace("[send] via NET/IB/0/GDRDMA", "via P2P/MNNVL")
PERFTEST = (
    "#bytes  #iterations  BW peak[MB/sec]  BW average[MB/sec]  MsgRate[Mpps]\n65536  5000  0.00  1000.00  0.1\n-----\n"
)


def test_nccl_gives_ranks_transport_gpudirect_and_settings():
    reading = READERS["nccl"](NCCL + NCCL.replace("/GDRDMA", ""))
    first, second = reading.figures["runs"]
    assert (reading.errors, first["gpudirect"], second["gpudirect"]) == ([], True, False)
    assert (first["ranks"], first["hosts"], first["transport"], first["settings"]) == (
        2,
        2,
        "IB",
        {"NCCL_ALGO": "Ring"},
    )
    assert (first["peak_busbw_gbytes_s"], first["largest_busbw_gbytes_s"]) == (9.5, 7.5)
    assert first["rows"][0]["out_of_place"]["time_us"] == 1.6e7


def test_sockets_are_no_fault_where_one_node_sends_nothing_over_them():
    one_node = NCCL.replace("on b", "on a").replace("network IB", "network Socket").replace("NET/IB/0/GDRDMA", "P2P")
    assert READERS["nccl"](one_node).errors == []


def test_a_run_that_is_all_nvlink_needs_no_network():
    reading = READERS["nccl"](NVLINK)
    assert (reading.errors, reading.figures["runs"][0]["transport"]) == ([], "NVLink")


@pytest.mark.parametrize("host", ["a", "gpu-7.test", "3fa2b1"])
@pytest.mark.parametrize("after", ["sum  -1", "9.50  0", "8.00  0", "N/A"])
@pytest.mark.parametrize(
    "log", ["{}:1:2 [0] NCCL INFO Connected\n", "\n[2026-01-01 10:00:00] {}:1:2 [0] NCCL WARN Odd\n"]
)
def test_a_log_line_may_land_between_any_two_writes_of_a_row(host, after, log):
    whole = NCCL.replace("on a", f"on {host}")
    assert READERS["nccl"](whole.replace(after, after + log.format(host))) == READERS["nccl"](whole)


@pytest.mark.parametrize("header", ["", HEADER.replace("#wrong", "#wrong  i_min  i_max  i_p99  i_cv%")])
def test_figures_for_each_iteration_and_a_time_may_follow_the_usual_columns(header):
    newer = re.sub(r"(?m)(\.[05]0  (0|N/A))(?=  |$)", r"\1  10.5  12.5  12.4  0.30", NCCL)
    newer = re.sub(r"(?m)0\.30$", "0.30  2026-01-01 10:00:00", newer).replace("  512", header + "  512")
    assert READERS["nccl"](newer) == READERS["nccl"](NCCL)


@pytest.mark.parametrize(
    "prefix",
    [
        *("2026-01-01T10:00:00.123456789Z ", "[2026-01-01 10:00:00] ", "10:00:00  ", "Jan  1 10:00:00 "),
        *("Jan 01 10:00:00 gpu01 bash[77]: ", "2026-01-01T10:00:00.1+01:00 stdout F ", "[pod/job-0/main] "),
    ],
)
@pytest.mark.parametrize(("tool", "text"), [("nccl", NCCL), ("osu", OSU), ("perftest", PERFTEST)], ids=["n", "o", "p"])
def test_timestamps_before_the_lines_change_nothing(prefix, tool, text):
    assert READERS[tool]("".join(prefix + line for line in text.splitlines(True))) == READERS[tool](text)


def test_output_from_a_terminal_or_a_web_page_reads_the_same(tmp_path, capsys):
    (tmp_path / "saved").write_text("\x1b[1m" + OSU.replace(" ", "\N{NO-BREAK SPACE}"), encoding="utf-8")
    assert cli_json(capsys, "read", "osu", tmp_path / "saved")[1]["runs"] == READERS["osu"](OSU).figures["runs"]


def test_each_tools_megabyte_is_its_own():
    assert READERS["osu"](OSU).figures["runs"][0]["peak_bandwidth_gbytes_s"] == 2
    assert READERS["perftest"](PERFTEST).figures["best_average_gbits_s"] == pytest.approx(8.388608)


@pytest.mark.parametrize(
    ("tool", "text", "says"),
    [
        ("nccl", NCCL.replace("network IB", "network Socket"), "fell back to sockets"),
        ("nccl", NCCL.replace("NET/IB/0/GDRDMA", "NET/Socket/0"), "fell back to sockets"),
        ("nccl", NCCL.replace("#  Rank  1", "#"), "one rank"),
        ("nccl", NCCL.replace("9.50  0", "9.50  3"), "3 elements came out wrong"),
        ("nccl", NCCL.replace("0 OK", "2 FAILED"), "2 values are wrong"),
        ("nccl", NCCL.replace("9.50", "nan"), "line 7: the row is cut short or damaged"),
        ("nccl", NCCL.partition("# Out")[0] + NCCL, "run 1 (unnamed): it is cut short"),
        ("nccl", NCCL + "srun: error: n7: task 1: Exited with exit code 1", "Exited with exit code 1"),
        ("nccl", "n7:1:2 [0] NCCL WARN NET/IB : mlx5_3:1 Got async event : port error\n" + NCCL, "port error"),
        ("osu", OSU.replace("0.95", "0.00").replace("2000.00", "0.00"), "moved nothing"),
        ("osu", OSU.replace("Pass", "Fail"), "came out wrong"),
        ("osu", OSU[:-12], "line 4: the row is cut short"),
        ("osu", OSU + "= BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES", "BAD TERMINATION"),
        ("perftest", PERFTEST.replace("1000.00", "0.00"), "no data moved"),
        ("osu", OSU.replace("4194304", "65536"), "it ends at 65536 bytes"),
        ("nccl", NCCL.replace("8.25", "8.25 FAILED"), "under the floor"),
        ("nccl", HEADER + NCCL.partition("\n")[2].replace("9.50  0", "9.50  1e+06"), "1000000 elements came out"),
        ("nccl", NCCL.replace("9.50  0", "9.50  ?"), "cut short or damaged"),
        ("nccl", NVLINK.replace("nNodes 1", "nNodes 2"), "fell back to sockets"),
        ("perftest", PERFTEST + "VALIDATION: FAILED [server] - 1 error(s)", "VALIDATION: FAILED"),
        ("perftest", PERFTEST + "VALIDATION: WARNING - no data validated", "no data validated"),
        ("perftest", " Couldn't connect to 10.0.0.2:18515", "Couldn't connect"),
    ],
)
def test_a_fault_is_an_error(tool, text, says):
    assert says in READERS[tool](text).errors[0]


@pytest.mark.parametrize(
    ("tool", "text", "last"), [("nccl", NCCL, "8.25"), ("perftest", PERFTEST, "-----"), ("osu", OSU, "2000.00")]
)
def test_no_output_that_is_cut_before_its_end_passes(tool, text, last):
    for end in range(text.index(last) + 1):
        reading = READERS[tool](text[:end])
        assert reading.errors, text[:end]
        json.dumps(reading.figures, allow_nan=False)


# The peak, its size, the rows and the ranks of the last run, and the words of the first error.
NCCL_CAPTURES = {
    "mid-allgather-gke-16-ranks": (261.57, 2**32, 24, 16, ""),
    "mid-allreduce-2xk80-slow": (0.63, 2**28, 11, 2, ""),
    "mid-allreduce-aks-ib": (187.22, 2**33, 16, None, ""),
    "mid-allreduce-aks-ipoib-slow": (3.17, 2**27, 16, None, ""),
    "mid-allreduce-gke-mpirun-noise": (31.89, 2**33, 24, 2, ""),
    "old-allgather-8xa100-no-redop": (223.39, 2**33, 34, 8, ""),
    "old-allreduce-8xa100-info-line": (235.26, 2**33, 34, 8, ""),
    "old-allreduce-roce-float-error-column": (22.92, 2**31, 29, None, ""),
    "v2.17.1-allreduce-slingshot-hook-disabled-slow": (6.02, 2**23, 25, 8, ""),
    "v2.17.1-allreduce-slingshot": (122.57, 2**27, 25, 8, ""),
    "v2.17.6-h100-bandwidth-collapse": (9.27, 2**28, 10, 8, "network error"),
    "v2.17.6-h100-network-error": (None, None, 0, 8, "network error"),
    "v2.18.0-info-socket-fallback-head-only": (None, None, 0, 1, "fell back to sockets"),
    "v2.18.0-single-rank-busbw-zero-tail-only": (0, 2**16, 12, 1, "one rank"),
    "v2.18.0-socket-mpirun-tag-output": (2.3, 2**27, 8, 2, ""),
    "v2.18.2-allreduce-2xgh200": (22.86, 2**27, 8, 2, ""),
}
OSU_CAPTURES = {
    "allreduce-ib-openmpi4": ("latency_us", 5.47, 3730.69, 19),
    "allreduce-v5.7-full-stats-intel-mpi": ("latency_us", 46.87, 118.95, 2),
    "bw-v7.5-hook-disabled-slow": ("bandwidth_gbytes_s", 0.00016, 3.12142, 23),
    "bw-v7.5-validation": ("bandwidth_gbytes_s", 0.00095, 23.98218, 23),
    "latency-ib-openmpi4": ("latency_us", 1, 351.21, 24),
}
PERFTEST_CAPTURES = {
    "read-bw-Gbps-hdr-table-only": ("best_average_gbits_s", 197.48, 23, ""),
    "read-lat-table-only": ("p99_us", 5.74, 1, ""),
    "write-bw-Gbps-cpu-frequency-warning": ("best_average_gbits_s", 92.4, 1, ""),
    "write-bw-Gbps-cuda-dmabuf": ("best_average_gbits_s", 140.95, 23, ""),
    "write-bw-Gbps-run-infinitely-peak-zero": ("best_average_gbits_s", 92.57, 5, ""),
    "write-bw-MBps-all-sizes-interleaved": ("best_average_gbits_s", 23277.91 * 8.388608e-3, 24, ""),
    "write-bw-completion-error": ("best_average_gbits_s", 381.41, 16, "Completion with error"),
}


def captured(tool, folder, expected):
    paths = {path.stem: path for path in (CAPTURES / folder).iterdir()}
    assert set(paths) == set(expected)
    return [(READERS[tool](paths[name].read_text()), *values) for name, values in expected.items()]


def is_told(reading, says):
    return says in "".join(reading.errors) and bool(says) == bool(reading.errors)


@pytest.mark.captures
def test_every_capture_is_read_to_its_key_values():
    for reading, *values, says in captured("nccl", "nccl-tests", NCCL_CAPTURES):
        run = reading.figures["runs"][-1]
        assert [run["peak_busbw_gbytes_s"], run["peak_size_bytes"], len(run["rows"]), run["ranks"]] == values
        assert is_told(reading, says), reading.errors
    for reading, key, *values in captured("osu", "osu", OSU_CAPTURES):
        rows = reading.figures["runs"][0]["rows"]
        assert ([rows[0][key], rows[-1][key], len(rows)], reading.errors) == (pytest.approx(values), [])
    for reading, key, *values, says in captured("perftest", "perftest", PERFTEST_CAPTURES):
        assert [reading.figures[key], len(reading.figures["rows"])] == pytest.approx(values)
        assert is_told(reading, says), reading.errors
