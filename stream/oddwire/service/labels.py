"""Label messages as facts for the ledger."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np

from oddwire.arrays import Records
from oddwire.features.json_input import BadRecord, Cause, bad_value, exceeded_limit, missing_field
from oddwire.features.keys import keys_of, merchant_keys_of
from oddwire.features.schema import Text
from oddwire.features.values import as_seconds
from oddwire.kafka.interface import Batch
from oddwire.messages import Label
from oddwire.service.ledger import FACT, FRAUD, NOT_FRAUD

_decode = msgspec.json.Decoder(Label, strict=False).decode


def read_labels(batch: Batch, positions: Sequence[int]) -> tuple[Records, dict[int, BadRecord]]:
    """The facts in these records of a batch, and the records that are no labels."""
    good, rejects = [], {}
    for i in positions:
        if (value := batch.values[i]) is not None:
            try:
                good.append((i, *_read(value)))
            except BadRecord as refusal:
                rejects[i] = refusal.detached()
    facts = np.zeros(len(good), FACT)
    if good:
        kept, ids, merchants, facts["kind"], facts["amount"], facts["time_s"], known = zip(
            *good, strict=True
        )
        facts["key"], facts["merchant"] = keys_of(ids), merchant_keys_of(merchants)
        facts["known_s"] = np.where(np.isnan(known), batch.timestamps_ms[list(kept)] / 1000, known)
        facts["offset"] = batch.offsets[list(kept)]
    return facts, rejects


def _read(value: bytes) -> tuple[Text, Text, int, float, float, float]:
    if refusal := exceeded_limit(value):
        raise refusal
    try:
        label = _decode(value)
    except msgspec.ValidationError as error:  # it names the field and the type, never the value
        raise BadRecord(Cause.BAD_VALUE, f"not a label: {error}") from None
    except ValueError:
        raise BadRecord(Cause.MALFORMED, "label is not JSON") from None
    if isinstance(label.id, str) and not label.id.strip():
        raise missing_field("id")
    if label.amount is not None and not math.isfinite(label.amount):
        raise bad_value("amount", "a finite number")
    return (
        label.id,
        label.merchant,
        FRAUD if label.fraud else NOT_FRAUD,
        math.nan if label.amount is None else label.amount,
        _time("time", label.time),
        _time("known_at", label.known_at),
    )


def _time(field: str, value: str | float | None) -> float:
    try:
        return math.nan if value is None or value == "" else as_seconds(value)
    except ValueError:
        raise bad_value(field, "an ISO 8601 time, or epoch seconds or milliseconds") from None
