"""A trained model, and the scoring path that files, streams and Python share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import msgspec
import numpy as np

from oddwire.arrays import Flags, Floats
from oddwire.detectors import Pca
from oddwire.features.decoder import Decoder
from oddwire.features.encoder import Encoder
from oddwire.features.history import History, Measurer, Snapshot
from oddwire.features.schema import Schema
from oddwire.features.sources import Source, sources_of
from oddwire.model.about import About
from oddwire.model.baseline import Baseline
from oddwire.model.ensemble import Ensemble, opinions
from oddwire.model.file import read_file, write_file
from oddwire.model.session import Session


class Frame(Protocol):
    """A pandas or Polars data frame."""

    @property
    def columns(self) -> Any: ...


Input = Sequence[Mapping[str, Any]] | Frame

_CHUNK = 4096
"""Rows scored at a time, so that their features stay in the processor's cache."""


@dataclass(slots=True)
class Scores:
    """Arrays with an entry per transaction, in input order."""

    score: Floats
    alert: Flags
    measurements: Floats
    """What the detectors saw, in the user's units: a column per `Model.sources`."""
    table: Floats
    """A row for each detector, and last `score`."""
    _ensemble: Ensemble
    _raw: Floats

    @property
    def detectors(self) -> dict[str, Floats]:
        """Each detector's own score, on the same scale as `score`."""
        return dict(zip(self._ensemble.names, self.table, strict=False))

    @property
    def pca_error(self) -> Floats:
        """The reconstruction error, min-max scaled to 0..1 over the training rows."""
        pairs = zip(self._ensemble.members, self._raw, strict=True)
        return next(m.detector.scaled(raw) for m, raw in pairs if isinstance(m.detector, Pca))


class Model(msgspec.Struct, frozen=True, dict=True, kw_only=True):
    measurer: Measurer
    encoder: Encoder
    ensemble: Ensemble
    threshold: float
    """A score at or above it is an alert."""
    expected_alert_rate: float
    label_delay_s: float
    usual: np.ndarray
    """A typical normal transaction's measurements."""
    baseline: Baseline
    """Of the measurements and, last, the score."""
    snapshot: Snapshot
    about: About
    version: str = ""
    """The start of the file's checksum. Empty until the model has been saved and loaded."""

    def __repr__(self) -> str:
        return f"<oddwire model {self.version} of {', '.join(self.ensemble.names)}>"

    @property
    def schema(self) -> Schema:
        return self.measurer.schema

    @cached_property
    def sources(self) -> tuple[Source, ...]:
        return sources_of(self.schema)

    def score(self, transactions: Input) -> Scores:
        """Score a list of dicts or a data frame, against the history that training left."""
        return self.session().score(transactions)

    def session(self) -> Session:
        """A scorer that carries card and merchant history from one call to the next."""
        return Session(self, History(self.snapshot) if self.schema.has_history else _NO_HISTORY)

    def save(self, path: str | Path) -> None:
        write_file(Path(path), msgspec.structs.replace(self, version=""))

    def judge(self, measurements: Floats) -> Scores:
        if len(measurements) <= _CHUNK:
            raw, scores = self._judge_chunk(measurements)
        else:
            starts = range(0, len(measurements), _CHUNK)
            chunks = [self._judge_chunk(measurements[i : i + _CHUNK]) for i in starts]
            raw, scores = map(np.hstack, zip(*chunks, strict=True))
        score = scores[-1]
        return Scores(score, score >= self.threshold, measurements, scores, self.ensemble, raw)

    def _judge_chunk(self, measurements: Floats) -> tuple[Floats, Floats]:
        return opinions(self.ensemble.packed, self.encoder.encode(measurements))

    @cached_property
    def decoder(self) -> Decoder:
        return Decoder(self.schema)


_NO_HISTORY = History(Snapshot())


def load(path: str | Path) -> Model:
    """Open a model file. Raises InputError, with the cause, if it cannot be used."""
    model, checksum = read_file(Path(path), Model)
    return msgspec.structs.replace(model, version=checksum[:12])
