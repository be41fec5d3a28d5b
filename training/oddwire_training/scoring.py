"""Scoring a file of any size, in time order, with the results in the file's own order."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path
from tempfile import SpooledTemporaryFile

import numpy as np
import polars as pl

from oddwire.arrays import Floats, Ints
from oddwire.features.card_state import IDLE_S
from oddwire.features.history import History, Snapshot
from oddwire.features.schema import DEFAULT_ID
from oddwire.frames import find_column, times_of, to_transactions
from oddwire.model.model import Model
from oddwire.model.session import Session
from oddwire_training.tables import ReadOptions, read_chunks

COLD_NOTE = (
    "The file begins before the end of the model's training data, so card and merchant history "
    "starts empty: otherwise those payments would count twice."
)

_BUCKET_ROWS = 500_000
_PLACE, _TARGET = "oddwire row number", "oddwire target row"


def session_for(model: Model, times: Floats, say: Callable[[str], None]) -> Session:
    """Warm from the training history, unless these times overlap it."""
    end_s = model.snapshot.end_s
    # One stray time from long ago does not make an overlap.
    recent = times > end_s - IDLE_S
    if ((times < end_s) & (recent | (recent.mean() < 0.5))).any() and model.schema.has_history:
        say(COLD_NOTE)
        return Session(model, History(Snapshot()))
    return model.session()


def score_file(
    model: Model, path: Path, options: ReadOptions, say: Callable[[str], None]
) -> Iterator[pl.DataFrame]:
    """The rows that `oddwire score` writes, a chunk at a time."""
    schema, roles = model.schema, model.schema.roles
    text = (*roles.names, DEFAULT_ID, *schema.categories)
    label = [roles.label] if roles.merchant and roles.label else []
    columns = [*text, *roles.time, *schema.numbers, *label]
    chunks = _numbered(_ahead(read_chunks(path, options, text=text, columns=columns)))
    if not schema.has_history:
        return _scored(model.session(), chunks)

    timed = _numbered(read_chunks(path, options, columns=roles.time))
    times = np.concatenate([times_of(c, roles.time, first_row=c[_PLACE][0]) for c in timed])
    session = session_for(model, times, say)
    if (np.diff(times) >= 0).all():
        return _scored(session, chunks)
    order = np.argsort(times, kind="stable")
    in_time = _reordered(_checked(model, chunks), np.argsort(order))
    return _reordered(_scored(session, in_time), order)


def _numbered(chunks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    first = 0
    for chunk in chunks:
        yield chunk.with_columns(pl.Series(_PLACE, np.arange(first, first + chunk.height)))
        first += chunk.height


def _checked(model: Model, chunks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Find bad values while an error can still name the row."""
    for chunk in chunks:
        to_transactions(chunk, model.schema, first_row=chunk[_PLACE][0])
        yield chunk


def _scored(session: Session, chunks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    for chunk in chunks:
        scores = session.score_frame(chunk, first_row=chunk[_PLACE][0])
        ids = find_column(chunk, session.model.schema.roles.id or DEFAULT_ID)
        yield pl.DataFrame(
            {
                "id": chunk[ids or find_column(chunk, DEFAULT_ID) or _PLACE],
                "score": scores.score,
                "alert": scores.alert,
                **scores.detectors,
            }
        )


def _ahead(chunks: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Read the next chunk while this one is scored. Polars and the kernels both free the GIL."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, chunks, None)
        while (chunk := coming.result()) is not None:
            coming = reader.submit(next, chunks, None)
            yield chunk


def _reordered(chunks: Iterable[pl.DataFrame], places: Ints) -> Iterator[pl.DataFrame]:
    """Move each row to its place, by way of a nameless file that vanishes with the process."""
    with SpooledTemporaryFile(max_size=1 << 27) as spill:
        buckets: dict[int, list[tuple[int, int]]] = {}
        first = 0
        for chunk in chunks:
            target = pl.Series(_TARGET, places[first : first + chunk.height])
            first += chunk.height
            for (bucket,), part in chunk.with_columns(target).group_by(
                (target // _BUCKET_ROWS).alias("bucket")
            ):
                data = BytesIO()
                part.write_ipc(data)
                buckets.setdefault(bucket, []).append((spill.tell(), spill.write(data.getvalue())))
        for bucket in sorted(buckets):
            parts = []
            for start, size in buckets[bucket]:
                spill.seek(start)
                parts.append(pl.read_ipc(BytesIO(spill.read(size))))
            yield pl.concat(parts).sort(_TARGET).drop(_TARGET)
