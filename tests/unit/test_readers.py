import json

import pytest
from evidence import fio, fio_job, iperf
from sites import ROOT, cli_json

from rackwright.node.readers import READERS

CAPTURES = ROOT.parent / "shared/captures/fio"


def test_fio_figures_are_numbers_with_units():
    reading = READERS["fio"]("note: a harmless remark\n" + fio(fio_job(1.5), fio_job(2.5)))
    assert reading.errors == []
    assert reading.figures["read_gbytes_s"] == 4
    assert reading.figures["jobs"][0]["read"]["clat_p99_us"] == 900


def test_fio_2_counts_kib_and_microseconds():
    job = {"jobname": "old", "groupid": 0, "error": 0, "read": {"io_bytes": 2, "bw": 1000, "clat": {"mean": 250}}}
    read = READERS["fio"](fio(job)).figures["jobs"][0]["read"]
    assert (read["bytes"], read["gbytes_s"], read["clat_mean_us"]) == (2048, 0.001024, 250)


def test_fio_adds_neither_its_own_sum_nor_groups_nor_running_totals():
    clients = fio(fio_job(1), fio_job(2), fio_job(3, "All clients"), key="client_stats")
    assert READERS["fio"](clients).figures["read_gbytes_s"] == 3
    assert READERS["fio"](fio(fio_job(1), fio_job(2, group=1))).figures["read_gbytes_s"] == 2
    assert READERS["fio"](fio(fio_job(1)) + "\n" + fio(fio_job(2))).figures["read_gbytes_s"] == 2


def test_iperf3_adds_processes_that_ran_side_by_side():
    figures = READERS["iperf3"](iperf(9) + "\n" + iperf(8)).figures
    assert (figures["rate_gbits_s"], figures["retransmits"]) == (17, 6)


BAD = {
    "job error": ("fio", fio(fio_job(error=5)), "ended with error 5"),
    "error before the json": ("fio", "fio: pid=7, err=28/file:x\n" + fio(), "err=28"),
    "interrupted": ("fio", "fio: terminating on signal 2\n" + fio(), "signal 2"),
    "no data": ("fio", fio(fio_job(0)), "no job moved"),
    "cut short": ("fio", fio()[:-40], "cut short"),
    "empty": ("fio", "", "no JSON"),
    "another tool": ("fio", iperf(1), "not fio's"),
    "nested": ("fio", '{"a":' * 200_000, "nested too deeply"),
    "iperf3 error": ("iperf3", json.dumps({"end": {}, "error": "unable to connect"}), "unable to connect"),
    "iperf3 unfinished": ("iperf3", json.dumps({"end": {}}), "not a finished"),
    "iperf3 cut short": ("iperf3", iperf(1)[:-9], "cut short"),
}


@pytest.mark.parametrize(("tool", "text", "says"), BAD.values(), ids=BAD)
def test_read_exits_1_on_an_error_or_a_cut(tmp_path, capsys, tool, text, says):
    (tmp_path / "out").write_text(text)
    status, answer = cli_json(capsys, "read", tool, tmp_path / "out")
    assert (status, answer["ok"]) == (1, False)
    assert says in answer["errors"][0]


def test_read_takes_what_powershell_saved_and_refuses_a_missing_file(tmp_path, capsys):
    (tmp_path / "out").write_text(fio(), encoding="utf-16", newline="\r\n")
    assert cli_json(capsys, "read", "fio", tmp_path / "out")[1]["read_gbytes_s"] == 1
    assert cli_json(capsys, "read", "fio", tmp_path / "absent")[0] == 2


@pytest.mark.captures
@pytest.mark.parametrize(
    ("file", "status", "jobs", "direction", "kibytes_s"),
    [
        ("v2.1.4-five-jobs.json", 0, 5, "write", 68118),
        ("v2.17-two-jobs.json", 0, 2, "read", 129386),
        ("v3.13-verify-error-before-json.txt", 1, 1, "read", 197509),
        ("v3.16-nvme-randrw.json", 0, 1, "write", 340283),
        ("verify-error-text-only.txt", 1, 0, None, None),
    ],
)
def test_real_fio_output(capsys, file, status, jobs, direction, kibytes_s):
    found, answer = cli_json(capsys, "read", "fio", CAPTURES / file)
    assert (found, len(answer.get("jobs", []))) == (status, jobs)
    assert not jobs or answer["jobs"][0][direction]["bw_kibytes_s"] == kibytes_s
