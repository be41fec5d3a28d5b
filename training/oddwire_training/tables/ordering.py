"""Numbering a file's rows, and putting them in another order without holding them in memory."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import TypeVar

import numpy as np
import polars as pl

from oddwire.arrays import Floats, Ints
from oddwire.frames import ReadOptions, times_of
from oddwire_training.tables.reader import read_chunks

ROW = "oddwire row number"

_TARGET = "oddwire target row"
_BUCKET_ROWS = 500_000

_Item = TypeVar("_Item")


def ahead(items: Iterator[_Item]) -> Iterator[_Item]:
    """Make the next item while this one is used. Polars and the kernels both free the GIL."""
    with ThreadPoolExecutor(1) as maker:
        coming = maker.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = maker.submit(next, items, None)
            yield item


def numbered(chunks: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Add the column ROW."""
    first = 0
    for chunk in ahead(chunks):
        yield chunk.with_columns(pl.Series(ROW, np.arange(first, first + chunk.height)))
        first += chunk.height


def read_times(path: Path, options: ReadOptions, columns: tuple[str, ...]) -> Floats:
    chunks = numbered(read_chunks(path, options, columns=columns))
    return np.concatenate([times_of(chunk, columns, first_row=chunk[ROW][0]) for chunk in chunks])


def reordered(chunks: Iterable[pl.DataFrame], places: Ints) -> Iterator[pl.DataFrame]:
    """Move each row to its place, by way of a nameless file that vanishes with the process."""
    with SpooledTemporaryFile(max_size=1 << 27) as spill:
        buckets: dict[int, list[tuple[int, int]]] = {}
        first = 0
        for chunk in chunks:
            target = pl.Series(_TARGET, places[first : first + chunk.height])
            first += chunk.height
            bucket_of = (target // _BUCKET_ROWS).alias("oddwire bucket")
            for (bucket,), part in chunk.with_columns(target).group_by(bucket_of):
                data = BytesIO()
                part.write_ipc(data)
                buckets.setdefault(bucket, []).append((spill.tell(), spill.write(data.getvalue())))
        for bucket in sorted(buckets):
            parts = []
            for start, size in buckets[bucket]:
                spill.seek(start)
                parts.append(pl.read_ipc(BytesIO(spill.read(size))))
            yield from pl.concat(parts).sort(_TARGET).drop(_TARGET).iter_slices(65_536)
