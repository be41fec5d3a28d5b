"""Each way of saving a table gives what the clean file gives."""

import gzip
import json
from datetime import datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from oddwire.frames import typed
from oddwire_training.tables import ReadOptions, read_chunks, read_table

HEADER = ["id", "time", "card", "shop", "amount", "fraud"]
ROWS = [
    ["007", "2026-03-04T06:21:00", "4111111111111111111", "Café", "1234.5", "0"],
    ["008", "2026-03-25T18:05:09", "4111111111111111112", "NA", "-0.25", "1"],
    ["010", "2026-03-01T00:00:00", "4111111111111111113", "Shop", "12.0", ""],
]
EXPECTED = pl.DataFrame(
    {
        "id": ["007", "008", "010"],
        "time": [datetime.fromisoformat(row[1]) for row in ROWS],
        "card": [4111111111111111111, 4111111111111111112, 4111111111111111113],
        "shop": ["Café", "NA", "Shop"],
        "amount": [1234.5, -0.25, 12.0],
        "fraud": [0, 1, None],
    }
)


def table(separator=",", cell="{}", end="\n", **columns):
    rows = [
        [columns.get(name, [value] * 3)[index] for name, value in zip(HEADER, row, strict=True)]
        for index, row in enumerate(ROWS)
    ]
    return "".join(separator.join(map(cell.format, row)) + end for row in [HEADER, *rows])


def saved(folder, content, name="data.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read_both_ways(path, options=None, **arguments):
    whole = read_table(path, options or ReadOptions(), **arguments)
    chunks = list(read_chunks(path, options or ReadOptions(), rows=2, **arguments))
    assert all(chunk.height <= 2 for chunk in chunks)
    assert_frame_equal(pl.concat(chunks), whole, check_exact=True)
    return whole


JSON_LINES = "".join(json.dumps(row, default=str) + "\n" for row in EXPECTED.to_dicts())
FORMS = {
    "clean": table(),
    "tabs": table("\t"),
    "bars": table("|"),
    "semicolons": table(";"),
    "gzip": gzip.compress(table().encode()),
    "byte-order mark": "\ufeff" + table(),
    "windows line ends": table(end="\r\n"),
    "old mac line ends": table(end="\r"),
    "no last line end": table().rstrip(),
    "quotes": table(cell='"{}"'),
    "spaces": table(cell=" {} "),
    "spaces before quotes": table(", ", '"{}"'),
    "titles": "Payments\nExported,2026-04-01\n\n" + table(),
    "padded title": "Payments, March;;;;;\n;;;;;\n" + table(";"),
    "empty rows": table(end="\n\n,,,,,\n  \n"),
    "declared separator": "sep=;\r\n" + table(";", end="\r\n"),
    "trailing empty columns": table(end=",,\n"),
    "trailing separator below the header": table(end=",\n").replace(",\n", "\n", 1),
    "leading empty column": "," + table(end="\n,"),
    "missing-value words": table(fraud=["0", "1", "N/A"]),
    "json lines": JSON_LINES,
    "json lines, marked and zipped": gzip.compress(f"\ufeff{JSON_LINES}\n".encode()),
}
AMOUNTS = [
    ["$1,234.50", "-$0.25", "$12"],
    ["1.234,50 €", "-0,25 €", "12,00 €"],
    ["1234,5", "-,25", "12"],
    ["1\u00a0234,50", "\u22120,25", "+12"],
    ["CHF 1'234.50", "CHF -0.25", "CHF 12.00"],
    ["1,234.50 USD", "($0.25)", "1.2e1"],
    ["001234.50", "0.25-", "000012.00"],
]
TIMES = [
    ["2026-03-04 06:21", "2026-03-25 18:05:09.000", "2026-03-01"],
    ["2026-03-04T06:21:00Z", "2026-03-25T18:05:09Z", "2026-03-01T00:00:00Z"],
    ["2026-03-04T07:21:00+01:00", "2026-03-25T12:35:09-0530", "2026-03-01T02:00:00+02"],
    ["04/03/2026 06:21", "25/03/2026 18:05:09", "01/03/2026 00:00"],
    ["04.03.26 06:21", "25.03.26 18:05:09", "01.03.26"],
    ["3/4/2026 6:21 AM", "3/25/2026 6:05:09 PM", "3/1/2026 12:00 AM"],
    ["04-Mar-2026 06:21 UTC", "March 25, 2026, 18:05:09", "2026/3/1"],
]


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_equals_the_clean_file(tmp_path, form):
    assert_frame_equal(read_both_ways(saved(tmp_path, FORMS[form])), EXPECTED, check_exact=True)


@pytest.mark.parametrize(
    "columns", [{"amount": a} for a in AMOUNTS] + [{"time": t} for t in TIMES], ids=str
)
def test_a_spelling_reads_alike_in_csv_parquet_and_frames(tmp_path, columns):
    frame = EXPECTED.with_columns(**{name: pl.Series(cells) for name, cells in columns.items()})
    frame.write_parquet(tmp_path / "data.parquet")
    for path in (saved(tmp_path, table(";", **columns)), tmp_path / "data.parquet"):
        assert_frame_equal(read_both_ways(path), EXPECTED, check_exact=True)
    assert_frame_equal(typed(frame), EXPECTED, check_exact=True)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_named_encoding(tmp_path, encoding):
    path = saved(tmp_path, table().encode(encoding))
    assert_frame_equal(read_both_ways(path, ReadOptions(encoding=encoding)), EXPECTED)


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        (["03/04/2026"], ReadOptions(date_order="day-first"), [datetime(2026, 4, 3)]),
        (["03/04/2026"], ReadOptions(date_order="month-first"), [datetime(2026, 3, 4)]),
        (["03/03/2026"], None, [datetime(2026, 3, 3)]),
        (["1.234"], ReadOptions(decimal="point"), [1.234]),
        (["1.234"], ReadOptions(decimal="comma"), [1234]),
        (["1.234", "5,5"], None, [1234.0, 5.5]),
        (["1,23,456.5"], None, [123456.5]),
        (["06:21", "18:05"], None, ["06:21", "18:05"]),
        (["9999999999999999999", "7"], None, ["9999999999999999999", "7"]),
        (["4111111111111111111.0", "7.0"], None, ["4111111111111111111.0", "7.0"]),
        (["10000000000000000", "7.5"], None, [1e16, 7.5]),
        (["True", "FALSE", ""], None, [True, False, None]),
        (["10115", "SW1A", "75001", "K1A", "20095"], None, None),
        (["+254712345678", "+254712345679"], None, None),
        (["1.2.10", "1.2.11"], None, None),
        (['5" screen', "plain"], None, None),
        (['"a;b\nc"', '"say ""hi"""'], None, ["a;b\nc", 'say "hi"']),
    ],
)
def test_what_a_column_holds(tmp_path, cells, options, values):
    path = saved(tmp_path, "n;value\n" + "".join(f"1;{cell}\n" for cell in cells))
    assert repr(read_both_ways(path, options)["value"].to_list()) == repr(values or cells)


def test_a_column_that_shows_no_style_follows_the_others(tmp_path):
    path = saved(tmp_path, "a;b;c;d\n1.234;5,5;03/04/2026;25/04/2026\n")
    assert read_both_ways(path).row(0)[::2] == (1234, datetime(2026, 4, 3))


def test_text_columns_are_only_trimmed(tmp_path):
    path = saved(tmp_path, "Code,Day,n\n1.50, 03/04/2026,1\n7,,2\n")
    frame = read_both_ways(path, text=[" code", "DAY"])
    assert frame.rows() == [("1.50", "03/04/2026", 1), ("7", None, 2)]


def test_unnamed_and_numbered_headers(tmp_path):
    frame = read_both_ways(saved(tmp_path, ",0,1,y\n0,1.5,2.5,0\n1,3.5,4.5,1\n"))
    assert frame.row(0, named=True) == {"column 1": 0, "0": 1.5, "1": 2.5, "y": 0}


def test_json_keys_and_types_may_vary_between_lines(tmp_path):
    path = saved(tmp_path, '{"a": 1, "b": "007"}\n{"c": true, "b": 7, "a": "2.5"}\n', "x.jsonl")
    assert read_both_ways(path).rows() == [(1.0, "007", None), (2.5, "7", True)]
