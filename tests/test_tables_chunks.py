"""Reading and writing a chunk at a time."""

import gzip
import subprocess
import sys
from datetime import datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from oddwire.errors import InputError
from oddwire_training.tables import read_chunks, read_table, text_file, write_chunks


@pytest.fixture(autouse=True, scope="module")
def small_blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_file, "BLOCK_SIZE", 1500)
        yield


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_last_row_settles_how_the_first_chunk_is_read(tmp_path, pack):
    path = tmp_path / "data"
    rows = "1.234;03/04/2026;7;5;;2.5\n" * 300 + "5,5;25/04/2026;007;0,5;x;$1,000.5\n"
    path.write_bytes(pack(f"a;b;c;d;e;f\n{rows}".encode()))
    chunks = list(read_chunks(path))
    assert len(chunks) > 3
    assert chunks[0].row(0) == (1234.0, datetime(2026, 4, 3), "7", 5.0, None, 2.5)
    assert chunks[-1].row(-1) == (5.5, datetime(2026, 4, 25), "007", 0.5, "x", 1000.5)
    assert_frame_equal(pl.concat(chunks), read_table(path))


def test_rows_are_counted_across_chunks_and_unused_columns_may_be_faulty(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("Amount,day,note\n" + "1.5,03/04/2026,x\n" * 300 + "oops,,\n")
    with pytest.raises(InputError, match="Row 301, column 'Amount': 'oops'"):
        list(read_chunks(path, columns=["amount"]))
    notes = pl.concat(read_chunks(path, columns=["NOTE", "absent"]))
    assert notes.to_dict(as_series=False) == {"note": ["x"] * 300 + [None]}
    with pytest.raises(InputError, match="none of the columns 'absent'"):
        list(read_chunks(path, columns=["absent"]))


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    rows=st.lists(
        st.tuples(
            st.integers(-(2**63), 2**63 - 1),
            st.floats(allow_nan=False, allow_infinity=False),
            st.text('ab é,;|\t"\n', max_size=9).map("x{}x".format),
            st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1)),
        ),
        min_size=1,
        max_size=5,
    ),
    separator=st.sampled_from(",;\t"),
)
def test_any_table_survives_csv(tmp_path_factory, rows, separator):
    frame = pl.DataFrame([*rows * 30, (0, 0.5, "x", rows[0][3])], list("abcd"), orient="row")
    path = tmp_path_factory.mktemp("table") / "data.csv"
    frame.write_csv(path, separator=separator, decimal_comma=separator == ";")
    assert_frame_equal(pl.concat(read_chunks(path)), frame, check_exact=True)


@pytest.mark.parametrize("name", ["out.csv", "out [1].PARQUET"])
def test_chunks_become_one_file_or_leave_the_old_one(tmp_path, name):
    frame = pl.DataFrame({"id": ["007", None, "9"], "score": [-1.5, 2.25, 0.1], "alert": True})
    path = tmp_path / name
    write_chunks(path, frame.iter_slices(2))

    def failing():
        yield frame.head(1)
        raise InputError("half way")

    with pytest.raises(InputError, match="half way"):
        write_chunks(path, failing())
    assert_frame_equal(read_table(path), frame)
    assert list(tmp_path.iterdir()) == [path]


def test_an_unknown_suffix_is_refused_before_any_work(tmp_path):
    with pytest.raises(InputError, match=r"\.csv or \.parquet"):
        write_chunks(tmp_path / "out.xlsx", iter(pytest.fail, None))


def test_formulas_stay_text_in_csv(tmp_path):
    frame = pl.DataFrame({"=id": ["=1+1", "@SUM(A1)", "-2+3", "-5", "a=b"], "n": -1.5})
    write_chunks(tmp_path / "out.csv", [frame])
    lines = (tmp_path / "out.csv").read_text().splitlines()
    assert lines == ["'=id,n", "'=1+1,-1.5", "'@SUM(A1),-1.5", "'-2+3,-1.5", "-5,-1.5", "a=b,-1.5"]


def test_reading_needs_no_training_library():
    code = (
        "import sys, oddwire_training.tables;"
        "assert not {'sklearn', 'matplotlib', 'pandas', 'pyarrow', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
