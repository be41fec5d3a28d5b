"""A file as typed columns: survey its text columns, then convert every chunk the same way."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import polars as pl

from oddwire.errors import InputError
from oddwire.features.schema import fold
from oddwire.frames.columns import require_distinct, shown
from oddwire.frames.readings import DEFAULT_OPTIONS, Reading, ReadOptions
from oddwire.frames.typed_columns import convert, open_columns, survey
from oddwire_training.tables.delimited import Delimited
from oddwire_training.tables.json_lines import JsonLines
from oddwire_training.tables.parquet import Parquet
from oddwire_training.tables.text_file import TextFile

MAX_COLUMNS = 2_000
CHUNK_ROWS = 65_536


class Source(Protocol):
    """A file's columns under their stripped names, before text is typed."""

    columns: list[tuple[str, pl.DataType]]
    usual_decimal: str | None
    """What 1.234 means where no value in the file shows it."""

    def chunks(self, names: list[str]) -> Iterator[pl.DataFrame]:
        """Every row, checked. A Float64 column comes as text in a chunk where it is not plain."""

    def skim(self, names: list[str]) -> Iterator[pl.DataFrame]:
        """The same values by the fastest way, perhaps unchecked and with empty rows."""


def read_table(
    path: Path, options: ReadOptions = DEFAULT_OPTIONS, *, text: Collection[str] = ()
) -> pl.DataFrame:
    """The whole file in its own order. Columns named in `text` are only trimmed."""
    with _explained(path):
        source, schema = _open(path, options, text, None)
        chunks = list(source.chunks(list(schema)))
        readings = survey(chunks, schema, text, options, source.usual_decimal)
        return pl.concat(_converted(chunks, readings, text))


def read_chunks(
    path: Path,
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    text: Collection[str] = (),
    columns: Collection[str] | None = None,
    rows: int = CHUNK_ROWS,
) -> Iterator[pl.DataFrame]:
    """What `read_table` gives, in bounded memory: at most `rows` at a time, all of one schema.

    Only `columns` are typed and returned. Those that the file lacks are left out.
    """
    with _explained(path):
        source, schema = _open(path, options, text, columns)
        skimmed = source.skim(open_columns(schema, text))
        readings = survey(skimmed, schema, text, options, source.usual_decimal)
        for chunk in _converted(source.chunks(list(schema)), readings, text):
            yield from chunk.iter_slices(rows)


def _open(
    path: Path, options: ReadOptions, text: Collection[str], columns: Collection[str] | None
) -> tuple[Source, dict[str, pl.DataType]]:
    source = _source(path, options, text)
    wanted = None if columns is None else set(map(fold, columns))
    chosen = [column for column in source.columns if wanted is None or fold(column[0]) in wanted]
    if not chosen and columns:
        raise InputError(f"It has none of the columns {', '.join(map(shown, [*columns][:20]))}.")
    if not chosen:
        raise InputError("It has no columns. Give a file with transactions.")
    if len(chosen) > MAX_COLUMNS:
        raise InputError(f"It has {len(chosen):,} columns. Keep at most {MAX_COLUMNS:,}.")
    require_distinct(name for name, _ in chosen)
    return source, dict(chosen)


def _source(path: Path, options: ReadOptions, text: Collection[str]) -> Source:
    if path.exists() and not path.is_file():
        raise InputError("It is a folder or a pipe. Give a file.")
    with path.open("rb") as stream:
        magic = stream.read(4)
    if magic == b"PAR1":
        return Parquet(path)
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        raise InputError("It is a workbook or a zip archive. Save the table as CSV or Parquet.")
    file = TextFile(path, options.encoding, compressed=magic.startswith(b"\x1f\x8b"))
    if not re.search(r"\w", file.head):
        raise InputError("It is empty. Give a file with a header and rows.")
    if file.head.lstrip("[ \t\n").startswith("{") or {".jsonl", ".ndjson"} & {*path.suffixes}:
        return JsonLines(file)
    return Delimited(file, options, text)


def _converted(
    chunks: Iterable[pl.DataFrame], readings: dict[str, Reading], text: Collection[str]
) -> Iterator[pl.DataFrame]:
    first_row = 0
    for chunk in chunks:
        if chunk.height:
            yield convert(chunk, readings, text, first_row)
            first_row += chunk.height
    if not first_row:
        raise InputError("It has a header but no rows. Give a file with transactions.")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
