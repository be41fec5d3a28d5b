"""JSON Lines: an object per line."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from oddwire.errors import InputError
from oddwire_training.tables.text_file import TextFile


class JsonLines:
    usual_decimal: str | None = "point"

    def __init__(self, file: TextFile) -> None:
        self._file = file
        # A key may first appear on the last line.
        found: defaultdict[str, set[pl.DataType]] = defaultdict(set)
        with self._explained():
            for block in self._blocks():
                schema = pl.scan_ndjson(block, infer_schema_length=None).collect_schema()
                for key, dtype in schema.items():
                    found[key].add(dtype)
        # Where lines differ, Polars gives the keys in no fixed order.
        keys = sorted(found, key=lambda key: (len(file.head.partition(f'"{key}"')[0]), key))
        self._schema = {key: _common(found[key] - {pl.Null()}) for key in keys}
        self.columns = [(key.strip(), dtype) for key, dtype in self._schema.items()]

    def chunks(self, names: list[str]) -> Iterator[pl.DataFrame]:
        wanted = set(names)
        schema = {key: dtype for key, dtype in self._schema.items() if key.strip() in wanted}
        with self._explained():
            for block in self._blocks():
                yield pl.read_ndjson(block, schema=schema).rename(str.strip)

    skim = chunks

    def _blocks(self) -> Iterator[bytes]:
        return (block for block in self._file.blocks() if not block.isspace())

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Polars names no line, and quotes data that may hold a card number."""
        try:
            yield
        except pl.exceptions.PolarsError:
            lines = (line for block in self._file.blocks() for line in block.splitlines())
            wrong = (f"Line {n}" for n, line in enumerate(lines, 1) if not _is_row(line))
            raise InputError(
                f"{next(wrong, 'A line')} is not a JSON object. Write one whole object on each "
                "line, with no array around them, and null in place of NaN."
            ) from None


def _common(dtypes: set[pl.DataType]) -> pl.DataType:
    if dtypes == {pl.Int64(), pl.Float64()}:
        return pl.Float64()
    return dtypes.pop() if len(dtypes) == 1 else pl.String()


def _is_row(line: bytes) -> bool:
    try:
        return not line.strip() or isinstance(json.loads(line, parse_constant=int), dict)
    except ValueError:
        return False
