"""A JSON number as the nearest float, in compiled code. It declines what it is not sure of.

Finding where a number ends must go one number after another, so `note_decimal` does little else.
The arithmetic is left to `as_float`, which vectorises over a message's numbers.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe import numbers

from oddwire.arrays import Floats, Keys, lean

NOTES = 5
"""The whole part in place, the length of the fraction, and the three words that end with it."""

_U = np.uint64
_trailing_zeros: Any = numbers.trailing_zeros
_LONGEST = 24
_MOST = 9 * 10**18
_TENS = np.array([10**power % 2**64 for power in range(_LONGEST + 1)], np.uint64)
_ROOM = np.array([max(_MOST // 10**power, 1) for power in range(_LONGEST)] + [0], np.uint64)
_EXACT_TENS = 10.0 ** np.arange(23)
_EACH_BYTE = _U(0x0101010101010101)
_MINUS, _PLUS, _POINT, _ZERO, _E = b"-+.0e"


@lean
def note_decimal(text: Any, words: Any, start: Any, notes: Keys, place: Any) -> tuple[float, Any]:
    """Note the digits of the number at `text[start]`. Returns what to divide them by, and its end.

    The divisor is 0 where there is no such number. `words[i]` is `text[i : i + 8]`, and both must
    reach 32 bytes beyond either end of the number.
    """
    negative = text[start] == _MINUS
    first = start + _U(negative)
    whole, at = _integer(text, first)
    valid = at == first + _U(1) or (first < at < first + _U(19) and text[first] != _ZERO)
    length = _U(0)
    if text[at] == _POINT:
        length = _run_of_digits(words, at + _U(1))
        valid, at = valid and length > 0, at + _U(1) + length
    notes[0, place], notes[1, place] = whole * _TENS[length], length
    for word in range(3):
        notes[2 + word, place] = words[at - _U(8 * word + 8)]
    power = np.int64(length)
    if text[at] | 32 == _E:
        sign = text[at + _U(1)]
        first = at + _U(2 if sign in (_MINUS, _PLUS) else 1)
        exponent, at = _integer(text, first)
        valid = valid and first < at < first + _U(4)
        power += np.int64(exponent) if sign == _MINUS else -np.int64(exponent)
    if not valid or whole >= _ROOM[length] or _U(power) >= _U(len(_EXACT_TENS)):
        return 0.0, at
    return _EXACT_TENS[_U(power)] * (1 - 2 * negative), at


@lean
def as_float(notes: Keys, divisors: Floats, place: int) -> float:
    """NaN if it has too many digits, or its rounding is in doubt."""
    length = np.int64(notes[1, place])
    low, middle = _last_digits(notes[2, place], length), _last_digits(notes[3, place], length - 8)
    high = _last_digits(notes[4, place], length - 16)
    digits = notes[0, place] + high * _U(10**16) + middle * _U(10**8) + low
    value = _divide(np.int64(digits), divisors[place])
    return value if high < _U(_MOST // 10**16) else np.nan


@lean
def _integer(text: Any, at: Any) -> tuple[Any, Any]:
    value = _U(0)
    while _ZERO <= text[at] <= _ZERO + 9:
        value, at = value * _U(10) + _U(text[at] - _ZERO), at + _U(1)
    return value, at


@lean
def _run_of_digits(words: Any, at: Any) -> Any:
    """Its length, up to 24."""
    first = _leading_digits(words[at])
    if first < _U(8):
        return first
    # Full precision ends on either side of the 16th digit, so a branch there would be mispredicted.
    second, third = _leading_digits(words[at + _U(8)]), _leading_digits(words[at + _U(16)])
    return _U(8) + second + (second >> _U(3)) * third


@lean
def _leading_digits(word: Any) -> Any:
    word ^= _EACH_BYTE * _U(_ZERO)
    others = ((word + _EACH_BYTE * _U(118)) | word) & (_EACH_BYTE * _U(128))
    return _U(_trailing_zeros(others)) >> _U(3)


@lean
def _last_digits(word: Any, count: Any) -> Any:
    """The number that up to eight digits at the end of a word spell: in pairs, fours and eights."""
    half_shift = _U(32 - 4 * min(max(count, 0), 8))
    word &= (_EACH_BYTE * _U(15)) << half_shift << half_shift
    word = (word * _U(10) + (word >> _U(8))) & _U(0x00FF00FF00FF00FF)
    word = (word * _U(100) + (word >> _U(16))) & _U(0x0000FFFF0000FFFF)
    return (word * _U(10_000) + (word >> _U(32))) & _U(0xFFFFFFFF)


@lean
def _divide(digits: Any, ten: float) -> float:
    """Divide, then correct by the exact remainder. NaN if that leaves the rounding in doubt."""
    rounded = float(digits)
    quotient = rounded / ten
    (a, b), (c, d) = _halves(quotient), _halves(ten)
    remainder = (((rounded - a * c) - a * d) - b * c) - b * d + (digits - np.int64(rounded))
    correction = remainder / ten
    low, high = quotient + correction * (1 - 1e-6), quotient + correction * (1 + 1e-6)
    return float(low) if low == high else np.nan


@lean
def _halves(value: float) -> tuple[float, float]:
    """Two floats of 26 bits that add up to the value, so that their products are exact."""
    scaled = value * (2**27 + 1)
    high = scaled - (scaled - value)
    return high, value - high
