"""Parquet, a batch at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from oddwire.errors import InputError

_BATCH_CELLS = 1 << 21


class Parquet:
    usual_decimal: str | None = "point"

    def __init__(self, path: Path) -> None:
        with _explained():
            self._scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
            self._schema = self._scan.collect_schema()
        self.columns = [(name.strip(), dtype) for name, dtype in self._schema.items()]

    def chunks(self, names: list[str]) -> Iterator[pl.DataFrame]:
        wanted = set(names)
        chosen = [index for index, (name, _) in enumerate(self.columns) if name in wanted]
        rows = _BATCH_CELLS // max(len(chosen), 8)
        with _explained():
            for batch in self._scan.select(pl.nth(chosen)).collect_batches(chunk_size=rows):
                yield batch.rename(str.strip)

    skim = chunks


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise InputError("Its Parquet data is cut short or damaged. Copy it again.") from None
