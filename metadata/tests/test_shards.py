"""How Parquet rows are dealt out to ranks and workers. test_spark.py does it under PyTorch."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import folder
from rwmeta import Damaged, Invalid
from rwmeta.shards import Place, Shards


def dataset(*sizes, group=7):
    """Files whose column n counts all of their rows."""
    root, start = folder({}), 0
    for index, size in enumerate(sizes):
        table = pa.table({"n": pa.array(range(start, start + size), pa.int64())})
        pq.write_table(table, root / f"{index}.parquet", row_group_size=group, write_page_checksum=True)
        start += size
    return root


def dealt(shards, ranks=1, workers=1, seed=(0, 0)):
    """Each rank's batches."""
    places = [[Place(rank, ranks, worker, workers) for worker in range(workers)] for rank in range(ranks)]
    return [[b["n"].to_pylist() for place in own for b in shards.batches(place, seed)] for own in places]


def flat(ranks):
    return [row for batches in ranks for batch in batches for row in batch]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.integers(0, 40), max_size=4),
    st.integers(2, 9),
    st.integers(1, 5),
    st.integers(1, 4),
    st.sampled_from([1, 100, 10**6]),
    st.sampled_from([None, (0, 0), (7, 3)]),
)
def test_each_row_comes_once_and_every_rank_gets_as_many_batches(sizes, batch_size, ranks, workers, buffer, seed):
    shards = Shards(dataset(*sizes, 5), None, batch_size, buffer)
    found = dealt(shards, ranks, workers, seed)
    assert (sorted(flat(found)) if seed else flat(found)) == list(range(sum(sizes) + 5))
    assert {len(batches) for batches in found} == {shards.steps(ranks)}
    assert all(0 < len(batch) <= batch_size for batches in found for batch in batches)


def test_the_order_follows_from_the_seed_and_the_epoch_and_a_batch_mixes_row_groups():
    shards = Shards(dataset(100, 100), None, 10, 10**6)
    first = dealt(shards, 2, 2)
    assert first == dealt(shards, 2, 2)
    for other in (dealt(shards, 2, 2, (0, 1)), dealt(shards, 2, 2, (1, 0))):
        assert set(flat(other[:1])) != set(flat(first[:1]))
    assert min(len({row // 7 for row in batch}) for batch in first[0]) > 2


@pytest.mark.parametrize(("rows", "batch_size"), [(3, 8), (9, 1)])
def test_rows_that_cannot_give_every_rank_as_many_batches_are_refused(rows, batch_size):
    with pytest.raises(Invalid, match="leave one of 4 ranks a batch short"):
        dealt(Shards(dataset(rows), None, batch_size, 1), 4)


def test_files_that_differ_are_named_unless_the_chosen_columns_agree():
    root = dataset(3)
    pq.write_table(pa.table({"more": ["a"], "n": [3]}), root / "1.parquet")
    assert flat(dealt(Shards(root, ["n"], 2, 1), seed=None)) == [0, 1, 2, 3]
    with pytest.raises(Invalid, match=r"column more is string in .*1\.parquet, and missing"):
        Shards(root, None, 2, 1)
    with pytest.raises(Invalid, match=r"0\.parquet has no column more"):
        Shards(root, ["more"], 2, 1)
    pq.write_table(pa.table({"n": [3.5]}), root / "1.parquet")
    with pytest.raises(Invalid, match=r"column n is double in .*1\.parquet, and int64"):
        Shards(root, ["n"], 2, 1)


def test_unfinished_files_are_left_out_and_damaged_ones_are_named():
    root = folder({"_temporary/0/x.parquet": "half", ".extracting/x.parquet": "half", "_SUCCESS": ""}, dataset(5))
    whole, shards = (file := root / "0.parquet").read_bytes(), Shards(root, None, 2, 1)
    assert shards.rows == 5
    file.write_bytes(whole[:40] + bytes([whole[40] ^ 1]) + whole[41:])
    with pytest.raises(Damaged, match=r"0\.parquet cannot be read"):
        dealt(shards)
    file.write_bytes(whole[:-1])
    with pytest.raises(Damaged, match=r"0\.parquet is no whole"):
        Shards(root, None, 2, 1)
    with pytest.raises(Invalid, match="no Parquet file with a row"):
        Shards(Path(dataset(0)), None, 2, 1)


def test_links_give_no_row_twice_and_a_delta_table_is_refused():
    (root := folder({})).joinpath("d").symlink_to(dataset(3))
    (root / "latest").symlink_to("d")
    (root / "d/up").symlink_to(root)
    assert Shards(root, None, 2, 1).rows == 3
    with pytest.raises(Invalid, match="Delta table"):
        Shards(folder({"_delta_log/0.json": ""}, root), None, 2, 1)
