"""What cannot be read for certain is refused, with the place and the remedy."""

import gzip

import polars as pl
import pytest

from oddwire.errors import InputError
from oddwire_training.tables import ReadOptions, read_chunks, read_table

FAULTS = {
    "empty": ("", "empty"),
    "only separators": (",,\n,,\n", "empty|no rows"),
    "header only": ("a,b\n", "no rows"),
    "no header": ("1,2.5\n2,3.5\n", "Line 1 .* no header"),
    "duplicate headers": ("Amount, amount\n1,2\n", "Two columns are named 'amount'"),
    "short row": ("a,b,c\n1,2,3\n\n4,5\n6,7,8\n", "Row 2 has 2 fields, but the header has 3"),
    "long and short rows": ("a,b,c\n1,2,3\n1,2,3,4\n4,5\n", "Row 2 has 4 fields"),
    "open quote": ('a,b\n1,x\n2,"y\n3,z\n', "Row 2 has a quote"),
    "total": ("shop,day,amount\nx,mon,1.5\ny,tue,2.5\nTotal,,4.0\n", "Row 3 is a total"),
    "date order": ("a,t\n1,03/04/2026\n", "'t' .*'03/04/2026'.* --date-order day-first"),
    "both date orders": ("t\n25/04/2026\n26/04/2026\n04/27/2026\n", "Row 3, column 't'"),
    "no such date": ("t\n2026-02-28\n2026-02-30\n", "Row 2, column 't': '2026-02-30'"),
    "point or thousands": ("a;n\nx;1.234\ny;12\n", "'n' .*'1.234'.* --decimal comma"),
    "comma or thousands": ('a,n\nx,"1,234"\n', "'n' .*'1,234'.* --decimal point"),
    "both marks": ("a;n\nx;1.5\ny;2.5\nz;3,5\n", "Row 3, column 'n': '3,5' is not a number"),
    "stray value": ("a,n\nx,1\n\ny,oops\nz,3\n", "Row 2, column 'n': 'oops' is not a number"),
    "stray card": ("n\n1.5\n2.5\ncard 4111 1111 1111 1111\n", r"Row 3, .*'card \[hidden\]'"),
    "cp1252": ("a,b\nCafé,1\n".encode("cp1252"), "--encoding cp1252"),
    "cp1252 far down": (("a,b\n" + "x,1\n" * 50_000 + "é,1\n").encode("cp1252"), "--encoding"),
    "utf-16": ("a,b\nx,1\n".encode("utf-16-le"), "--encoding utf-16"),
    "cut gzip": (gzip.compress(b"a,b\n1,2\n")[:-9], "gzip data is cut short"),
    "cut parquet": (b"PAR1 and no more", "Parquet data is cut short"),
    "workbook": (b"PK\x03\x04", "Save the table as CSV"),
    "broken json": ('{"a": 1}\n\n{"a": 4111111111111111\n', "Line 3 is not a JSON object"),
    "json array": ('[{"a": 1}]', "Line 1 is not a JSON object"),
    "nested json": ('{"a": {"b": 1}}\n', "'a' holds Struct values"),
    "too wide": (",".join(f"c{n}" for n in range(2001)) + "\n", "at most 2,000"),
}


@pytest.mark.parametrize("read", [read_table, lambda path: list(read_chunks(path))])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named(tmp_path, fault, read):
    content, message = FAULTS[fault]
    path = tmp_path / "data"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InputError, match=message) as raised:
        read(path)
    assert str(path) in str(raised.value)
    assert "4111" not in str(raised.value).replace(str(path), "")


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*nothing.csv: No such file"):
        read_table(tmp_path / "nothing.csv")
    with pytest.raises(InputError, match="folder"):
        read_table(tmp_path)


def test_a_parquet_file_without_rows(tmp_path):
    pl.DataFrame(schema={"a": pl.String}).write_parquet(tmp_path / "data.parquet")
    with pytest.raises(InputError, match="no rows"):
        read_table(tmp_path / "data.parquet")


def test_unknown_options(tmp_path):
    (tmp_path / "data.csv").write_text("a\n1\n")
    with pytest.raises(InputError, match="--encoding klingon is unknown"):
        read_table(tmp_path / "data.csv", ReadOptions(encoding="klingon"))
    with pytest.raises(InputError, match="--decimal is point or comma"):
        ReadOptions(decimal="dot")
