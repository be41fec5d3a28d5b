"""Scoring a file of any size, in time order, with the results in the file's own order."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from msgspec.structs import replace

from oddwire.arrays import Floats
from oddwire.durations import seconds_in
from oddwire.features.card_state import IDLE_S
from oddwire.features.history import History, Snapshot, time_order
from oddwire.features.schema import DEFAULT_ID, Roles
from oddwire.frames import find_column, to_transactions
from oddwire.frames.transactions import id_column
from oddwire.model.model import Model, load
from oddwire.model.session import Session
from oddwire_training.doubts import doubts
from oddwire_training.roles import guess_roles
from oddwire_training.tables import ReadOptions, read_chunks, read_table, write_chunks
from oddwire_training.tables.ordering import ROW, numbered, read_times, reordered

COLD_NOTE = (
    "The file begins before the end of the model's training data, so card and merchant history "
    "starts empty: otherwise those payments would count twice."
)

_REPORT_ROWS = 5_000_000


def session_for(model: Model, times: Floats, say: Callable[[str], None]) -> Session:
    """Warm from the training history, unless these times overlap it."""
    end_s = model.snapshot.end_s
    # One stray time from long ago does not make an overlap.
    recent = times > end_s - IDLE_S
    if ((times < end_s) & (recent | (recent.mean() < 0.5))).any() and model.schema.has_history:
        say(COLD_NOTE)
        return Session(model, History(Snapshot()))
    return model.session()


def for_file(path: Path, label_delay: str | None) -> Model:
    model = load(path)
    if label_delay is None:
        return model
    return replace(model, label_delay_s=seconds_in(label_delay, "--label-delay"))


def read_for(
    model: Model, path: Path, options: ReadOptions, label: str | None
) -> tuple[Model, pl.DataFrame]:
    """A whole file, and the model told which column, if any, holds its labels."""
    frame, roles = read_table(path, options, text=_names(model)), model.schema.roles
    if label or not (roles.label and find_column(frame, roles.label)):
        used = {find_column(frame, name) for name in (*model.schema.required, *roles.time)}
        others = frame.drop(name for name in used if name)
        roles = replace(roles, label=guess_roles(others, Roles(label=label)).label)
    schema = replace(model.schema, roles=roles)
    return replace(model, measurer=replace(model.measurer, schema=schema)), frame


def write_scores(
    model: Model, path: Path, out: Path, options: ReadOptions, say: Callable[[str], None]
) -> tuple[int, int]:
    """Returns the number of rows and of alerts."""
    rows = alerts = 0

    def counted() -> Iterator[pl.DataFrame]:
        nonlocal rows, alerts
        for chunk in _score_file(model, path, options, say):
            rows, alerts = rows + chunk.height, alerts + int(chunk["alert"].sum())
            if rows // _REPORT_ROWS > (rows - chunk.height) // _REPORT_ROWS:
                say(f"{rows:,} rows so far")
            yield chunk

    write_chunks(out, counted())
    return rows, alerts


def _names(model: Model) -> tuple[str, ...]:
    return (*model.schema.roles.names, *model.schema.categories)


def _score_file(
    model: Model, path: Path, options: ReadOptions, say: Callable[[str], None]
) -> Iterator[pl.DataFrame]:
    schema, roles, text = model.schema, model.schema.roles, _names(model)
    label = [roles.label] if roles.merchant and roles.label else []
    columns = [DEFAULT_ID, roles.id or DEFAULT_ID, *text, *roles.time, *schema.numbers, *label]
    chunks = numbered(read_chunks(path, options, text=text, columns=columns))
    first = next(chunks)
    chunks = chain([first], chunks)
    for doubt in doubts(model, first):
        say(doubt)
    if not schema.has_history:
        return _scored(model.session(), chunks)
    times = read_times(path, options, roles.time)
    session, order = session_for(model, times, say), time_order(times)
    if order is None:
        return _scored(session, chunks)
    in_time = reordered(_checked(model, chunks), np.argsort(order))
    return reordered(_scored(session, in_time), order)


def _checked(model: Model, chunks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Find bad values while an error can still name the row."""
    for chunk in chunks:
        to_transactions(chunk, model.schema, first_row=chunk[ROW][0])
        yield chunk


def _scored(session: Session, chunks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    for chunk in chunks:
        scores = session.score_frame(chunk, first_row=chunk[ROW][0])
        yield pl.DataFrame(
            {
                "id": chunk[id_column(chunk, session.model.schema.roles) or ROW],
                "score": scores.score,
                "alert": scores.alert,
                **scores.detectors,
            }
        )
