"""Training from Python."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import polars as pl

from oddwire.durations import seconds_in
from oddwire.features.schema import Roles
from oddwire.frames import as_polars, typed
from oddwire.model.model import Frame, Model
from oddwire_training.options import TrainOptions
from oddwire_training.tables import read_table
from oddwire_training.training import train_frame


def train(
    data: Frame | str | Path,
    *,
    id: str | None = None,
    time: str | Sequence[str] = (),
    label: str | None = None,
    amount: str | None = None,
    card: str | None = None,
    merchant: str | None = None,
    category: str | None = None,
    ignore: Iterable[str] = (),
    split: Literal["time", "random"] | None = None,
    test_share: float = 0.2,
    alert_rate: float | None = None,
    label_delay: str = "7d",
    supervised: bool = True,
    clean: bool = False,
    seed: int = 0,
) -> Model:
    """Train on a pandas or Polars frame, or a file. The arguments are those of `oddwire train`."""
    roles = Roles(
        id=id,
        time=(time,) if isinstance(time, str) else tuple(time),
        label=label,
        amount=amount,
        card=card,
        merchant=merchant,
        category=category,
    )
    options = TrainOptions(
        roles=roles,
        ignore=(ignore,) if isinstance(ignore, str) else tuple(ignore),
        split=split,
        test_share=test_share,
        alert_rate=alert_rate,
        label_delay_s=seconds_in(label_delay, "label_delay"),
        supervised=supervised,
        clean=clean,
        seed=seed,
    )
    frame: pl.DataFrame
    if isinstance(data, str | Path):
        frame = read_table(Path(data), text=options.kept_as_text)
    else:
        frame = typed(as_polars(data), text=options.kept_as_text)
    return train_frame(frame, options).model
