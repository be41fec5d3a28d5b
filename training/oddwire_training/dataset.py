"""A table made ready for fitting: split, screened, and measured as the stream would measure it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from oddwire.arrays import Flags, Floats, Ints
from oddwire.card_numbers import masked
from oddwire.errors import InputError
from oddwire.features.card_state import IDLE_S
from oddwire.features.cards import CardPrior
from oddwire.features.categories import levels_of
from oddwire.features.history import History, Measurer, Snapshot, time_order
from oddwire.features.keys import fingerprint, secret_for_training
from oddwire.features.merchants import REMEMBERED_S
from oddwire.features.schema import Roles, Schema, Text, Transactions
from oddwire.features.values import DAY_S, as_texts
from oddwire.frames import find_column, labels_of, times_of, to_transactions
from oddwire.frames.card_columns import may_be_card_numbers
from oddwire_training import splits
from oddwire_training.options import TrainOptions
from oddwire_training.roles import require_usable
from oddwire_training.screening import screen

FEWEST_ROWS = 50
_MOST_LEVELS = 1000
_RAREST_LEVEL = 3


@dataclass(frozen=True)
class Dataset:
    measurer: Measurer
    measurements: Floats
    labels: Floats
    """1 for fraud, 0 for normal, NaN for unknown."""
    amounts: Floats
    ids: Sequence[Text] | None
    copied: Flags
    """Whether the row repeats another, apart from its id."""
    folds: Ints
    split: str
    days: float
    snapshot: Snapshot
    left_out: dict[str, str]

    def normal_weight(self, rows: Ints) -> float:
        """What restores the file's fraud rate among these rows, which a random split changes."""
        some = self.labels[rows]
        if self.split != "random" or not ((some == 0).any() and (some == 1).any()):
            return 1.0
        normals, frauds = ((some == label).sum() / (self.labels == label).sum() for label in (0, 1))
        return float(frauds / normals)


def prepare(frame: pl.DataFrame, roles: Roles, options: TrainOptions) -> Dataset:
    frame = frame.drop({find_column(frame, name) or name for name in options.ignore})
    require_usable(frame, roles)
    times = times_of(frame, roles.time)
    order = time_order(times) if roles.time else None
    labels = labels_of(frame, roles.label) if roles.label else np.full(frame.height, np.nan)
    originals = splits.originals_of(frame[[n for n in frame.columns if n != roles.id]], labels == 1)
    split, folds = _split(times, labels, originals, roles, options)
    learn = folds != splits.TEST
    _require_enough(labels[learn], roles, options)

    with_blanks = tuple(column.name for column in frame if column.has_nulls())
    schema, left_out = screen(frame.filter(learn), roles, times[learn], labels[learn], with_blanks)
    batch = to_transactions(frame, schema)
    keyed = roles.card and may_be_card_numbers(frame[roles.card])
    measurer = Measurer(
        schema,
        tuple(_levels(frame[name].filter(learn), schema) for name in schema.categories),
        _prior(frame.filter(learn & (labels != 1)), schema, times[learn & (labels != 1)]),
        fingerprint(secret_for_training()) if keyed else "",
    )
    history = History(Snapshot())
    measured = measurer.measure_table(batch, labels, options.label_delay_s, history)
    snapshot = _snapshot(measurer, history, batch, labels, options.label_delay_s)
    # In time order, so that the order of the file's rows changes nothing.
    rows = slice(None) if order is None else order
    ids = batch.ids if batch.ids is not None else range(len(batch))
    return Dataset(
        measurer,
        measured[rows],
        labels[rows],
        measurer.amounts(batch)[rows],
        ids if order is None else [ids[row] for row in order.tolist()],
        (originals != np.arange(len(originals)))[rows],
        folds[rows],
        split,
        _days(times[learn]),
        snapshot,
        left_out,
    )


def _split(
    times: Floats, labels: Floats, originals: Ints, roles: Roles, options: TrainOptions
) -> tuple[str, Ints]:
    if options.split == "time" and not roles.time:
        raise InputError("--split time needs a time column. Name it with --time.")
    if roles.time and options.split != "random":
        return "time", splits.by_time(times, options.test_share)
    rng = np.random.default_rng(options.seed)
    return "random", splits.at_random(labels == 1, originals, options.test_share, rng)


def _require_enough(labels: Floats, roles: Roles, options: TrainOptions) -> None:
    if len(labels) < FEWEST_ROWS:
        raise InputError(
            f"Too few rows: {len(labels)} remain to learn from, and {FEWEST_ROWS} is the least. "
            "Give more; a threshold of 0.1% needs thousands."
        )
    if not roles.label:
        return
    without = f"train without labels with --ignore {roles.label!r}"
    if (labels == 0).sum() < FEWEST_ROWS // 2:
        raise InputError(
            f"Column {roles.label!r} holds one class: {(labels == 0).sum()} rows are labelled "
            f"normal, and a blank is unknown. Label normal rows too, or {without}."
        )
    if not (labels == 1).any() and not options.clean:
        raise InputError(
            f"Column {roles.label!r} holds one class: no row to learn from is labelled fraud. "
            f"Add frauds, declare the rows free of them with --clean, or {without}."
        )


def _levels(column: pl.Series, schema: Schema) -> tuple[str, ...]:
    """Rare values are not stored: they teach nothing, and may be somebody's private text."""
    alone = Schema(categories=(column.name,), optional=schema.optional)
    counts, spelling = Counter[str](), dict[str, str]()
    seen = Counter(as_texts(to_transactions(column.to_frame(), alone).categories[0]))
    for level, (text, count) in zip(levels_of(list(seen)), seen.items(), strict=True):
        counts[level] += count
        spelling.setdefault(level, text)
    ranked = sorted(counts, key=lambda level: (-counts[level], level))[:_MOST_LEVELS]
    return tuple(spelling[v] for v in ranked if counts[v] >= _RAREST_LEVEL and masked(v) == v)


def _days(times: Floats) -> float:
    """The span of these times, whatever a few absurd ones say. At least 1."""
    early, late = np.nanquantile(times, [0.05, 0.95]) if np.isfinite(times).any() else (0, 0)
    return max(float(late - early) / 0.9 / DAY_S, 1.0)


def _prior(normal: pl.DataFrame, schema: Schema, times: Floats) -> CardPrior:
    roles = schema.roles
    if not roles.card or np.isnan(times).all():
        return CardPrior()
    pace = float(len(normal) / normal[roles.card].n_unique() / _days(times))
    amounts = normal[roles.amount].cast(pl.Float64).to_numpy() if roles.amount else np.zeros(0)
    amounts = amounts * schema.spending_sign
    logs = np.sort(np.log1p(amounts[amounts > 0]))
    if not len(logs):
        return CardPrior(payments_per_day=pace)
    return CardPrior(float(logs.mean()), float(logs.var()), pace)


def _snapshot(
    measurer: Measurer, history: History, batch: Transactions, labels: Floats, delay_s: float
) -> Snapshot:
    if not measurer.schema.has_history or np.isnan(batch.times).all():
        return Snapshot()
    # A stray time far beyond the rest is not the end of the data.
    nearly_last = np.nanquantile(batch.times, 0.99, method="lower")
    end_s = float(batch.times[batch.times <= nearly_last + IDLE_S].max())
    cards = history.cards.live.rows
    cards = np.sort(cards[np.abs(cards["last_s"] - end_s) <= IDLE_S], order="key")
    verdicts = measurer.verdicts(batch, labels, delay_s)
    verdicts = verdicts[(verdicts["merchant"] != 0) & (verdicts["known_s"] > end_s - REMEMBERED_S)]
    return Snapshot(end_s, cards.view(np.uint8), np.sort(verdicts).view(np.uint8))
