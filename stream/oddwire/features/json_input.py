"""Reading one untrusted JSON message slowly, so that a refusal can say exactly what is wrong.

No refusal quotes the message: it could hold a card number.
"""

import json
import math
import re
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from enum import StrEnum

import msgspec
import numpy as np

from oddwire.features.schema import Text

MAX_MESSAGE_BYTES = 256 * 1024
MAX_DEPTH = 32

_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_MONEY = re.compile(r"(-?)[$€£](-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?)")


class Cause(StrEnum):
    MALFORMED = "malformed"
    MISSING_FIELD = "missing_field"
    BAD_VALUE = "bad_value"
    TOO_LARGE = "too_large"
    TOO_DEEP = "too_deep"


class BadRecord(Exception):
    """One record cannot be used. Its neighbours can."""

    def __init__(self, cause: Cause, reason: str) -> None:
        super().__init__(reason)
        self.cause = cause

    def detached(self) -> "BadRecord":
        """A copy to keep. The original holds on to its frames, and so to the whole batch."""
        return BadRecord(self.cause, str(self))


def bad_value(field: str, expected: str) -> BadRecord:
    return BadRecord(Cause.BAD_VALUE, f"field {field!r} must be {expected}")


def missing_field(field: str) -> BadRecord:
    return BadRecord(Cause.MISSING_FIELD, f"field {field!r} is missing or blank")


def exceeded_limit(message: bytes) -> BadRecord | None:
    if len(message) > MAX_MESSAGE_BYTES:
        reason = f"message has {len(message)} bytes; the limit is {MAX_MESSAGE_BYTES}"
        return BadRecord(Cause.TOO_LARGE, reason)
    if message.count(b"{") + message.count(b"[") > MAX_DEPTH:
        outline = np.frombuffer(_STRING.sub(b"", message), np.uint8)
        steps = np.isin(outline, list(b"{[")).astype(int) - np.isin(outline, list(b"}]"))
        if steps.cumsum().max(initial=0) > MAX_DEPTH:
            return BadRecord(Cause.TOO_DEEP, f"message is nested more than {MAX_DEPTH} levels deep")
    return None


def read_object(message: bytes) -> Mapping[str, object]:
    """Parse with the standard library, which lets NaN through, so that its field can be named."""
    if refusal := exceeded_limit(message):
        raise refusal
    try:
        parsed = json.loads(message.decode("utf-8-sig"))
    except json.JSONDecodeError as error:
        reason = f"message is not JSON: {error.msg} (character {error.pos})"
        raise BadRecord(Cause.MALFORMED, reason) from None
    except ValueError:
        raise BadRecord(Cause.MALFORMED, "message is not JSON in UTF-8") from None
    if not isinstance(parsed, dict):
        raise BadRecord(Cause.MALFORMED, "message must be one JSON object")
    return parsed


def read_number(field: str, value: object) -> float | None:
    """A JSON number, a number in quotes, or money such as "$1,234.50". None for a blank."""
    if type(value) is float:
        return value
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str):
        value = value.strip() or None
        if value and (money := _MONEY.fullmatch(value)):
            value = money[1] + money[2].replace(",", "")
    try:
        return msgspec.convert(value, float | None, strict=False)
    except (ValueError, msgspec.ValidationError):
        raise bad_value(field, "a finite number, written like 1234.5") from None


def read_text(field: str, value: object) -> Text:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, date | time | Decimal):
        return str(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, str):
        # JSON can spell half a surrogate pair, which no later step could encode.
        return value.encode(errors="replace").decode()
    if value is None or isinstance(value, int | float):
        return value
    raise bad_value(field, "text or a number")
