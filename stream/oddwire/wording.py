"""Text for a terminal."""

import json
import unicodedata

import msgspec

from oddwire.messages import Alert

_UNPRINTABLE = ("Cc", "Cf", "Cs", "Zl", "Zp")


def printable(text: str) -> str:
    """Spell out the characters that could move a cursor or reorder a line."""
    if text.isprintable():
        return text
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in _UNPRINTABLE else c for c in text)


def json_line(alert: Alert) -> str:
    """In ASCII, so that it too is harmless in a terminal."""
    return json.dumps(msgspec.to_builtins(alert))


def alert_line(alert: Alert) -> str:
    why = " | ".join(reason.text for reason in alert.reasons)
    return printable(f"ALERT {alert.time} {alert.transaction_id} score {alert.score:.2f}: {why}")
