"""Spans of time as people write them."""

import re

from oddwire.errors import InputError

_UNITS_S = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def seconds_in(text: str, option: str) -> float:
    found = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(ms|[smhdw])|0", str(text).strip().lower())
    if not found:
        raise InputError(f"{option} must be a number and a unit, such as 30s, 15m, 12h or 7d.")
    return float(found[1]) * _UNITS_S[found[2]] if found[1] else 0.0
