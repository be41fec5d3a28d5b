"""A frame means what the JSON form of its rows means."""

import subprocess
import sys
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddwire.errors import InputError
from oddwire.features.schema import Roles, Schema
from oddwire.features.values import as_seconds, as_text, join_time
from oddwire.frames import as_polars, find_column, labels_of, times_of, to_transactions, typed

SCHEMA = Schema(
    roles=Roles(time=("time",), card="card"),
    numbers=("amount", "tip"),
    categories=("zip", "online"),
    optional=("tip", "online"),
)
CLEAN = pl.DataFrame(
    {"time": [10, 20], "card": ["007", "7"], "amount": [1.5, 2], "zip": [7, 8]}, strict=False
)

quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)
zones = st.none() | st.integers(-48, 48).map(lambda n: timezone(timedelta(minutes=15 * n)))
moments = st.datetimes(datetime(1900, 1, 1), datetime(2500, 1, 1), timezones=zones)
iso = st.builds(
    datetime.isoformat,
    moments,
    st.sampled_from("T "),
    st.sampled_from(["minutes", "seconds", "milliseconds", "microseconds"]),
)
whole_epochs = st.integers(1, 18).flatmap(lambda digits: st.integers(-(10**digits), 9 * 10**digits))


@pytest.mark.parametrize("values", [iso, whole_epochs, st.floats(0, 1e14)])
@quick
@given(data=st.data())
def test_times_equal_those_of_messages_to_the_bit(values, data):
    column = data.draw(st.lists(values, min_size=1, max_size=4))
    frame = pl.DataFrame({"t": [*column, None]})
    expected = [*map(as_seconds, column), np.nan]
    for form in (frame, typed(frame), frame.cast(pl.String)):
        np.testing.assert_array_equal(times_of(form, ("T",)), expected)


@quick
@given(moments, st.sampled_from(["%H:%M", "%H:%M:%S", "%H:%M:%S.%f%z"]))
def test_split_times_equal_those_of_messages(moment, form):
    clock, calendar = moment.strftime(form), (moment.year, moment.month, moment.day)
    day = moment.date().isoformat()
    for parts in (
        (day, clock),
        (f"{day}T00:00:00.000+05:30", "00:12:15"),
        (f"{day}T00:00:00-08:00", clock),
        (day, moment.hour),
        (*calendar, clock),
        calendar,
    ):
        frame = pl.DataFrame([parts], orient="row")
        for shape in (frame, typed(frame)):
            assert times_of(shape, tuple(frame.columns)).tolist() == [join_time(parts)]


def test_typed_and_text_columns_give_the_same_transactions():
    text = pl.DataFrame(
        {
            " Time": ["1970-01-01T00:00:10Z", "1970-01-01 00:00:20"],
            "CARD": [" 007", "7"],
            "amount": ["$1.50", "2"],
            "zip": ["7.0", "8.0"],
            "online": ["true", ""],
            "ID": ["a", "b"],
        }
    )
    for frame in (text, typed(text)):
        batch = to_transactions(frame, SCHEMA)
        np.testing.assert_array_equal(batch.numbers, [[1.5, np.nan], [2.0, np.nan]])
        assert batch.numbers.flags.c_contiguous
        assert batch.times.tolist() == [10.0, 20.0]
        assert [[*map(as_text, c)] for c in batch.categories] == [["7", "8"], ["true", ""]]
        assert (batch.cards, batch.ids, batch.merchants) == (["007", "7"], ["a", "b"], None)


def test_an_id_and_an_unused_time_may_be_absent_and_a_frame_empty():
    schema = Schema(roles=Roles(id="ref", time=("when",)), numbers=("amount",))
    batch = to_transactions(CLEAN, schema)
    assert batch.ids is None
    assert np.isnan(batch.times).tolist() == [True, True]
    assert to_transactions(CLEAN.clear(), SCHEMA).numbers.shape == (0, 2)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *(("amount", [1.0, bad]) for bad in (None, np.nan, np.inf)),
        *(("amount", ["1", bad]) for bad in ("", "NaN", "1e999", "true", "4111111111111111x")),
        ("tip", [None, True]),
        ("card", ["7", " "]),
        ("zip", [7.0, np.nan]),
        ("time", [1, None]),
        ("time", ["1", "soon"]),
        ("time", [1.0, 1e30]),
    ],
)
def test_a_bad_value_is_named_by_row_and_column(name, values):
    with pytest.raises(InputError, match=f"Row 102, column '{name}'") as raised:
        to_transactions(CLEAN.with_columns(pl.Series(name, values)), SCHEMA, first_row=100)
    assert "4111" not in str(raised.value)


def test_a_missing_column():
    with pytest.raises(InputError, match=r"no column 'amount'. Did you mean 'amounts'"):
        to_transactions(CLEAN.rename({"amount": "amounts"}), SCHEMA)
    assert (find_column(CLEAN, " ZIP "), find_column(CLEAN, "zap")) == ("zip", None)


@pytest.mark.parametrize(
    "values",
    [
        [1, 0, None],
        [1.0, 0.0, np.nan],
        [True, False, None],
        ["Yes", " no", ""],
        ["FRAUD", "Legit", "NA"],
        ["'1'", "not fraud", None],
    ],
)
def test_labels(values):
    np.testing.assert_array_equal(labels_of(pl.DataFrame({"Y": values}), "y"), [1, 0, np.nan])


@pytest.mark.parametrize("values", [["no", "maybe"], [0, 2], [1, -1], [0.0, 0.5]])
def test_other_values_are_no_labels(values):
    with pytest.raises(InputError, match=f"Row 2, column 'y': '{values[1]}' is not a label"):
        labels_of(pl.DataFrame({"y": values}), "y")


def test_every_column_gets_one_of_five_types():
    frame = pl.DataFrame(
        [
            pl.Series("a", [2**64 - 1], pl.UInt64),
            pl.Series("b", [Decimal("1.10")]),
            pl.Series("c", ["12"], pl.Categorical),
            pl.Series("d", [date(2026, 3, 1)]),
            pl.Series("e", [time(6, 21)]),
            pl.Series("f", [np.nan], pl.Float32),
        ]
    )
    assert typed(frame).row(0) == (str(2**64 - 1), 1.1, 12, datetime(2026, 3, 1), "06:21:00", None)


def test_pandas_columns_keep_their_meaning():
    frame = pd.DataFrame(
        {
            "long": pd.array([4111111111111111111, None], "Int64"),
            "longer": [2**70, 1],
            "mixed": [True, 7.0],
            "kind": pd.Categorical(["a", None]),
            3: [0.5, np.nan],
        },
        index=pd.DatetimeIndex(["2026-03-01 01:00", None], tz="Europe/Berlin", name="time"),
    )
    assert as_polars(frame).to_dict(as_series=False) == {
        "time": [datetime(2026, 3, 1), None],
        "long": [4111111111111111111, None],
        "longer": [str(2**70), "1"],
        "mixed": ["true", "7"],
        "kind": ["a", None],
        "3": [0.5, None],
    }
    with pytest.raises(InputError, match="not list"):
        as_polars([])


def test_pandas_needs_no_pyarrow():
    code = (
        "import sys; sys.modules['pyarrow'] = None;"
        "import pandas; from oddwire.frames import as_polars;"
        "frame = pandas.DataFrame({'a': ['x', None], 'b': [1, 2]});"
        "assert as_polars(frame).rows() == [('x', 1), (None, 2)]"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
