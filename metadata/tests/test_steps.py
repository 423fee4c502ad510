import csv
import gzip
import json
import math
import random
from collections import Counter
from fractions import Fraction
from itertools import combinations
from pathlib import Path

import pytest

from helpers import contents, folder
from rwmeta import Invalid
from rwmeta.steps.drift import drift
from rwmeta.steps.split import Rule, split, split_of

CELL = Fraction("0.1")
CLEAN = "id,latitude,longitude\n" + "".join(f"{n},{n}.25,-{n}.5\n" for n in range(20))


def splits(source):
    """The split of each row's first cell."""
    split(source, output := folder({}), Rule(CELL))
    files = contents(output).items()
    return {line.split(b",")[0].strip(): name.split("/")[0] for name, data in files for line in data.splitlines()[1:]}


def test_no_place_is_in_two_splits_and_adding_logs_moves_none():
    rng = random.Random(0)
    points = [(rng.randrange(4000, 4500), rng.randrange(500)) for _ in range(6000)]
    lines = [f"{n},{north / 100},{east / 100}\n" for n, (north, east) in enumerate(points)]
    header = "id,latitude,longitude\n"
    before = splits(source := folder({"b.csv": header + "".join(lines[:3000])}))
    after = splits(folder({"a/new.csv": header + "".join(lines[3000:])}, source))
    assert before.items() < after.items()
    placed = {(north // 10, east // 10, after[b"%d" % n]) for n, (north, east) in enumerate(points)}
    assert len(placed) == len({cell[:2] for cell in placed})
    shares = {name: count / len(placed) for name, count in Counter(cell[2] for cell in placed).items()}
    assert shares == pytest.approx({"train": 0.75, "validation": 0.15, "test": 0.1}, abs=0.03)


def written(output):
    """The rows under each folder of an output. Latin-1 shows every byte as it is."""
    found = {}
    for file in sorted(path for path in Path(output).rglob("*") if path.is_file()):
        with file.open(encoding="latin-1", newline="") as text:
            found.setdefault(file.relative_to(output).parts[0], []).extend(list(csv.reader(text))[1:])
    return found


def metres(one, other):
    (north, east), (other_north, other_east) = (map(math.radians, map(float, row[1:3])) for row in (one, other))
    across = math.cos(north) * math.cos(other_north) * math.sin((east - other_east) / 2) ** 2
    return 2 * 6_371_000 * math.asin(math.sqrt(math.sin((north - other_north) / 2) ** 2 + across))


@pytest.mark.parametrize(("north", "east"), [(48.1, 11.5), (-16.8, 179.985), (78.2, -0.015)])
@pytest.mark.parametrize("group_by", [None, "drive"])
def test_no_two_splits_are_within_100_metres_and_only_such_rows_are_set_aside(north, east, group_by):
    rng = random.Random(3)
    rows = [
        [
            str(n),
            f"{north + rng.random() * 0.03:.6f}",
            f"{(east + rng.random() * 0.03 + 180) % 360 - 180:.6f}",
            f"d{n % 40}",
        ]
        for n in range(300)
    ]
    source = folder({"a.csv": "id,latitude,longitude,drive\n" + "".join(",".join(row) + "\n" for row in rows)})
    counts = split(source, Path("out"), Rule(Fraction("0.005"), group_by=group_by))
    found = written("out")
    assert sorted(row for part in found.values() for row in part) == sorted(rows)
    aside = found.pop("set-aside")
    assert (len(aside), len(found)) == (counts["set_aside"], 3)
    assert all(metres(a, b) > 100 for one, other in combinations(found.values(), 2) for a in one for b in other)
    assert all(any(other != row and metres(row, other) < 101 for other in rows) for row in aside)
    assert not list(Path("out/set-aside").rglob("*.csv"))
    if group_by:
        drives = [{row[3] for row in part} for part in found.values()]
        assert sum(map(len, drives)) == len(set().union(*drives))


def test_a_group_stays_whole_however_it_is_spelled():
    names = [name for n in range(20) for name in (f"{n}", f"00{n}", f"{n}.0", f"a{n}", f"A{n}")]
    split(folder({"a.csv": "\n".join(["drive", *names])}), output := folder({}), Rule(group_by="drive", gap_metres=0))
    parts = {name: part for part, text in contents(output).items() for name in text.decode().split()}
    assert len(set(parts.values())) > 1
    assert all(parts[f"{n}"] == parts[f"00{n}"] == parts[f"{n}.0"] for n in range(20))
    assert all(parts[f"a{n}"] == parts[f"A{n}"] for n in range(20))


def test_each_file_can_be_a_group_and_then_needs_no_position(rwmeta):
    source = folder({f"drive{n}.csv": f"frame\n{n}-a\n{n}-b\n" for n in range(30)})
    status, output, _ = rwmeta("steps split --group-by file --gap-metres 0 --json --output out --input", source)
    assert (status, sum(json.loads(output).values())) == (0, 60)
    assert (len(contents("out")), len(written("out"))) == (30, 3)
    with pytest.raises(Invalid, match="has a column named file"):
        split(folder({"a.csv": "file\nx\n"}), Path("other"), Rule(group_by="file", gap_metres=0))


def test_cells_come_out_as_they_went_in():
    cells = [" padded ", "007", "NA", "", "Malm\xf6", 'two\r\nlines, "quoted"', "lone\rreturn", "1 2," * 50_000]
    rows = [[cell, "1.0050", "2.005"] for cell in cells]
    with (folder({}, "in") / "a.csv").open("w", encoding="latin-1", newline="") as file:
        csv.writer(file).writerows([["note", "latitude", "longitude"], *rows])
    split(Path("in"), Path("out"), Rule())
    assert list(written("out").values()) == [rows]


def test_every_table_counts_once_and_what_is_left_out_is_said():
    hidden = {".ipynb_checkpoints/a.csv": CLEAN, "._a.csv": b"\0\5", "README.txt": "Logs", "a.png": b"\x89"}
    tables = {"day/a.csv": CLEAN, "b.csv.gz": gzip.compress(CLEAN.encode()), "c.txt": CLEAN.encode("utf-16")}
    source, notes = folder(hidden | tables), []
    (source / "away").symlink_to(folder({"d.csv": CLEAN}))
    (source / "again").symlink_to("day")
    assert sum(split(source, Path("out"), Rule(), notes.append).values()) == 80
    assert notes == [f"Files that are not tables, and were left out: 2, such as {source}/README.txt"]


@pytest.mark.parametrize(("name", "message"), [("b.parquet", "may hold rows"), ("a.csv.gz", "one table twice")])
def test_a_file_that_would_be_dropped_or_doubled_is_refused(name, message):
    with pytest.raises(Invalid, match=message):
        split(folder({"a.csv": CLEAN, name: ""}), Path("out"), Rule())


def test_a_cells_split_never_changes_however_the_place_is_written():
    assert "".join(split_of(Fraction(n), Fraction(0), CELL)[1] for n in range(24)) == "rarrrrrrrrrrrrrrrrrararr"
    for n in map(Fraction, range(40)):
        assert split_of(n, Fraction(180), CELL) == split_of(n, Fraction(-180), CELL)
        assert split_of(Fraction(90), n, CELL) == split_of(Fraction(90), Fraction(0), CELL)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Drive logs, March\n\n" + CLEAN.replace("\n", "\n,,\n"),
        CLEAN.upper().replace(",", " , ").replace("-", "\u2212"),
    ],
)
def test_a_file_as_a_spreadsheet_saves_it_splits_the_same(saved):
    assert splits(folder({"a.CSV": saved})) == splits(folder({"a.csv": CLEAN}))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "x,91,0\n", "a.csv:22: latitude is '91'"),
        (CLEAN + "x,1,\n", "a.csv:22: longitude is ''"),
        (CLEAN + "x,nan,1\n", "latitude is 'nan'"),
        (CLEAN + "x,1,5,2,5\n", "a.csv:22: the row has 5 cells"),
        (CLEAN + '"x,1,1\n', "a.csv: after line 21"),
        ("id,lat,lon\n", "header with latitude and longitude"),
        ("latitude,Latitude,longitude\n", "two columns are named latitude"),
        (CLEAN.encode("utf-16")[:-1], "a.csv cannot be read"),
        ("latitude,longitude,label\n1,2,car\n3,4", "a.csv:3: the row has 2 cells, and the header has 3"),
        ('latitude,longitude,note\n1,2,"\n3,4,"\n', "a.csv:2: a quote joins this row to the next"),
    ],
)
def test_a_bad_table_is_named_and_nothing_is_written(content, message):
    with pytest.raises(Invalid, match=message):
        split(folder({"a.csv": content}), Path("out"), Rule(CELL))
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("now", "problem"),
    [
        ({"car": 100, "CAR": 60, "bike": 36, "Deer": 4}, None),
        ({"car": 70, "bike": 28, "deer": 2}, None),
        ({"car": 69, "bike": 29, "deer": 2}, "moved by 11.0%"),
        ({"car": 80, "bike": 18}, "'deer' fell from 2 to 0"),
        ({"car": 80, "bike": 18, "deer": 2, "tram": 20}, "'tram' moved most"),
    ],
)
def test_drift_is_a_shift_of_shares_or_the_loss_of_a_label(now, problem):
    def version(counts):
        return folder({"a.csv": "label\n" + "".join(f"{label}\n" * count for label, count in counts.items())})

    found = drift(version({"car": 80, "bike": 18, "deer": 2}), version(now), "label", Fraction("0.1"), Fraction("0.5"))
    assert [problem in text for text in found.problems] == ([True] if problem else [])
