"""The one reading of a name or a moment."""

import math
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import repeat
from operator import itemgetter, sub
from typing import Any
from unicodedata import normalize

from oddwire.features.schema import Text

DAY_S = 86_400.0

CALENDAR_FROM_S = 1e8
"""Smaller times are on the data's own clock, such as seconds since the file's first row."""

EPOCH_UNIT_FROM = 1e11
"""In seconds this is the year 5138, so larger numbers are milli-, micro- or nanoseconds."""

_EPOCH = datetime(1970, 1, 1)
_LAST_S = 253_402_300_799.0


def as_text(value: Text) -> str:
    """Spell a value so that 7, 7.0 and " 7" are the same. A blank is the empty string."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, bool):
        return "true" if value else "false"
    if value is None or value != value:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_texts(values: Sequence[Any]) -> list[str]:
    """`as_text` of each, without a Python call where the column allows."""
    kinds = set(map(type, values))
    return list(map(str.strip if kinds == {str} else str if kinds == {int} else as_text, values))


def as_names(values: Sequence[Any]) -> list[str]:
    """`as_texts` where neither case counts, nor how Unicode spells a letter or a space."""
    texts = as_texts(values)
    if not all(map(str.isascii, texts)):
        texts = list(map(partial(normalize, "NFKC"), texts))
    return list(map(str.casefold, texts))


def as_seconds(value: object) -> float:
    """Read an ISO 8601 time (UTC unless it has a zone) or an epoch number. Raises ValueError."""
    if isinstance(value, str):
        text = value.strip()
        value = datetime.fromisoformat(text) if text[4:5] == "-" else float(text)
    if isinstance(value, datetime):
        return value.timestamp() if value.tzinfo else (value - _EPOCH).total_seconds()
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError("not a time")
    for per_second in (1, 10**3, 10**6, 10**9):
        if abs(value) < EPOCH_UNIT_FROM * per_second:
            return value / per_second
    raise ValueError("not a time")


def uniform_seconds(values: Sequence[Any]) -> Sequence[float] | None:
    """`as_seconds` of each, without a Python call. None unless all are plainly of one kind."""
    with suppress(TypeError, ValueError, IndexError, OverflowError):
        if not isinstance(values[0], str):
            # True and False are numbers to Python, but no times.
            plain = math.isfinite(sum(values)) and 1 < min(values) <= max(values) < EPOCH_UNIT_FROM
            return values if plain else None
        if set(map(itemgetter(4), values)) == {"-"}:
            moments = list(map(datetime.fromisoformat, values))
            epoch = _EPOCH.replace(tzinfo=moments[0].tzinfo and UTC)
            return list(map(timedelta.total_seconds, map(sub, moments, repeat(epoch))))
    return None


def join_time(parts: tuple[object, ...]) -> float:
    """Read a time that is spread over columns, in the order of `Roles.time`."""
    texts = [as_text(part) if isinstance(part, int | float) else str(part) for part in parts]
    if len(texts) == 2:
        day, clock = texts[0].strip()[:10], texts[1]
    else:
        day, clock = "{:0>4}-{:0>2}-{:0>2}".format(*texts[:3]), "".join(texts[3:]) or "00:00"
    hour, _, rest = clock.strip().partition(":")
    return as_seconds(f"{day}T{hour:0>2}:{rest or '00'}")


def show_time(seconds: float) -> str | float | None:
    """A time as messages carry it: ISO 8601 in UTC, or plain seconds on the data's own clock."""
    if math.isnan(seconds):
        return None
    if not CALENDAR_FROM_S <= seconds <= _LAST_S:
        return seconds
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")
