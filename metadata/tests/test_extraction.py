"""What an executor makes of a log, with no Spark; and the split that takes files along."""

from pathlib import Path

import pyarrow.parquet as pq
import pytest

from helpers import contents, folder
from rwmeta.steps import extract
from rwmeta.steps.extract import Column, _Extraction

COLUMNS = [Column("time", "integer"), Column("speed", "number"), Column("label", "text"), Column("image", "file")]
CLEAN = "time,speed,label,image\n1798761600123456789,1.5,007,a.jpg\n2,,,\n"


def extracted(log, **files):
    """The Parquet files by name, or what is wrong with the log."""
    job = _Extraction(folder({"d/log.csv": log, "d/a.jpg": b"\xff\0", **files}), folder({}), COLUMNS)
    parts = list(job.parts(Path("d/log.csv")))
    if isinstance(parts[-1], str):
        return parts[-1]
    return {str(name): job.drafts / "whole" / name for name, _ in map(job.write, parts)}


def test_cells_keep_their_values_and_files_their_bytes():
    ((name, file),) = extracted(CLEAN).items()
    assert name == "d/log.csv.00000.parquet"
    assert pq.read_table(file).to_pydict() == {
        "time": [1798761600123456789, 2],
        "speed": [1.5, None],
        "label": ["007", ""],
        "image_path": ["d/a.jpg", None],
        "image": [b"\xff\0", None],
        "source_log": ["d/log.csv"] * 2,
        "source_row": [0, 1],
    }


def test_a_log_as_a_spreadsheet_saves_it_gives_the_same_bytes():
    saved = (
        "Drive 7\r\n\r\nImage;LABEL;Speed;Time;Other\r\n./a.jpg;007;1,5;1798761600123456789;x\r\n;;;;\r\n;;;2,0;y\r\n"
    )
    (one,), (other,) = extracted(CLEAN).values(), extracted(saved.encode("utf-16")).values()
    assert one.read_bytes() == other.read_bytes()


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"1.5,1,a,", "time: '1.5' is not a whole number"),
        (b"1.79876E+18,1,a,", "time: '1.79876E+18' is not a whole number"),
        (b"1.000,1,a,", "time: '1.000' is not a whole number"),
        (b"9223372036854775808,1,a,", "of 64 bits"),
        (b"1,fast,a,", "speed: 'fast' is not a number"),
        (b"1,1e999,a,", "that a float can hold"),
        (b'1,"1,500",a,', "thousands separator"),
        (b"1,1,caf\xe9,", "is not UTF-8"),
        (b"1,1,a,b.jpg", "image: there is no file"),
        (b"1,1,a,../../log", "is outside the input"),
        (b"1,1,a,/etc/hostname", "is outside the input"),
    ],
)
def test_a_bad_cell_is_named(row, cause):
    said = extracted(CLEAN.encode() + row + b"\n")
    assert ("d/log.csv:4: " in said, cause in said) == (True, True), said


def test_a_long_log_is_cut_by_bytes_and_a_large_file_is_refused(monkeypatch):
    for name, value in {"GROUP_BYTES": 2000, "PART_BYTES": 4000, "FILE_BYTES": 1000}.items():
        monkeypatch.setattr(extract, name, value)
    log = "time,speed,label,image\n" + "".join(f"{n},,,b.jpg\n" for n in range(9))
    files = [pq.ParquetFile(file) for file in extracted(log, **{"d/b.jpg": b"x" * 1000}).values()]
    assert [file.num_row_groups for file in files] == [2, 2, 1]
    assert [time for file in files for time in file.read()["time"].to_pylist()] == list(range(9))
    assert "b.jpg is larger than" in extracted(log, **{"d/b.jpg": b"x" * 1001})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--output out", "name each column"),
        ("--output out --file a --text A_Path", "two columns would be named"),
        ("--output in/out --text a", "lies in"),
        ("--output out --text a", "needs pyspark: install rwmeta with its 'spark' extra"),
    ],
)
def test_what_cannot_work_is_refused_before_spark_starts(rwmeta, options, cause):
    folder({"log.csv": "a\n1\n"}, "in")
    status, _, said = rwmeta(f"steps extract --input in {options}")
    assert (status, cause in said) == (2, True), said


def test_a_piece_with_only_rows_that_were_set_aside_gives_no_parquet(rwmeta):
    assert rwmeta("steps extract --output out --text a --input", folder({"d/log.csv.excluded": "a\n1\n"}))[0] == 0
    assert list(contents("out")) == ["_set-aside.txt"]


FRAMES = "latitude,longitude,image\n" + "".join(f"{n},{n},front/{n}.jpg\n" for n in range(40))
SPLIT = "steps split --input in --output out --file image --match */frames.csv"


def test_a_split_takes_each_rows_file_along_and_a_selection_moves_no_row(rwmeta):
    folder({"d/frames.csv": FRAMES, "d/imu.csv": "x\n", **{f"d/front/{n}.jpg": str(n) for n in range(40)}}, "in")
    assert rwmeta(SPLIT)[0] == 0
    whole = contents("out")
    for part in ("train", "validation", "test"):
        named = {line.split(",")[2] for line in whole[f"{part}/d/frames.csv"].decode().splitlines()[1:]}
        assert set(contents(f"out/{part}/d")) == {*named, "frames.csv"}
    Path("in/d/front/3.jpg").unlink()
    status, _, said = rwmeta(SPLIT, "--output=refused")
    assert (status, "frames.csv:5: image: there is no file" in said, Path("refused").exists()) == (2, True, False)
    assert "left out: 1 rows" in rwmeta(SPLIT, "--output=less", "--skip-missing")[1]
    assert set(contents("less")) == {name for name in whole if not name.endswith("/3.jpg")}
    assert b"/3.jpg" not in b"".join(contents("less").values())


@pytest.mark.parametrize(
    ("cell", "cause"), [("a.jpg", "belongs to a row of"), ("frames.csv", "is a table"), ("b.jpg", "no row's image")]
)
def test_a_file_goes_to_one_split_only(rwmeta, cell, cause):
    frames = "latitude,longitude,image\n" + "".join(f"{n},{n},{cell}\n" for n in range(40))
    folder({"d/frames.csv": frames, "d/a.jpg": "a"}, "in")
    status, _, said = rwmeta(SPLIT, "--skip-missing")
    assert (status, cause in said) == (2, True), said


@pytest.mark.parametrize(
    ("row", "more", "cause"),
    [
        (b"1,link.jpg,", "", "link.jpg belongs to a row of train"),
        (b"1,,a.jpg", "--file=mask", "a.jpg belongs to a row of train"),
        (b"1,caf\xe9.jpg,", "--skip-missing", "is not UTF-8"),
        (b"1,away/../a.jpg,", "", "goes up from a linked folder"),
        (b"1,,", "--match=nope", "no table that fits 'nope'"),
        (b"1,,", "--file=depth", "The nearest lacks depth"),
    ],
)
def test_a_split_refuses_what_would_leak_or_lose_a_row(rwmeta, row, more, cause):
    folder({"d/frames.csv": b"g,image,mask\n0,a.jpg,\n" + row, "d/a.jpg": "a"}, "in")
    Path("in/d/link.jpg").symlink_to("a.jpg")
    Path("in/d/away").symlink_to(folder({}))
    status, _, said = rwmeta(f"{SPLIT} --group-by g --gap-metres 0 {more}")
    assert (status, cause in said) == (2, True), said
