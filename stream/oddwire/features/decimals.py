"""A JSON number as the nearest float, in compiled code. It declines what it is not sure of."""

from typing import Any

import numpy as np
from numba.cpython.unsafe import numbers

from oddwire.arrays import lean

_U = np.uint64
_trailing_zeros: Any = numbers.trailing_zeros
_TENS = np.array([10**power for power in range(9)], np.uint64)
_ROOM = np.array([10 ** (19 - power) for power in range(9)], np.uint64)
_EXACT_TENS = 10.0 ** np.arange(23)
_EACH_BYTE = _U(0x0101010101010101)
_MINUS, _PLUS, _POINT, _ZERO, _E = b"-+.0e"


@lean
def read_decimal(text: Any, words: Any, start: Any) -> tuple[Any, float, Any]:
    """The number at `text[start]`, as digits and a power of ten to divide them by; and its end.

    The divisor is 0 where there is no such number. `words[i]` is `text[i : i + 8]`.
    """
    negative = text[start] == _MINUS
    first = start + _U(negative)
    at, digits, power = _U(first), _U(0), np.int64(0)
    while _ZERO <= text[at] <= _ZERO + 9:
        digits = digits * _U(10) + _U(text[at] - _ZERO)
        at += _U(1)
    valid = at == first + _U(1) or (first < at < first + _U(19) and text[first] != _ZERO)
    if text[at] == _POINT:
        first = at + _U(1)
        digits, at = _more_digits(words, first, digits)
        valid, power = valid and at > first, np.int64(at - first)
    if text[at] | 32 == _E:
        sign = text[at + _U(1)]
        first = at + _U(2 if sign in (_MINUS, _PLUS) else 1)
        exponent, at = _more_digits(words, first, _U(0))
        valid = valid and at > first and exponent < _U(100)
        power += np.int64(exponent) if sign == _MINUS else -np.int64(exponent)
    if not valid or _U(power) >= _U(len(_EXACT_TENS)) or digits >= _U(9 * 10**18):
        return 0, 0.0, at
    return np.int64(digits) * (1 - 2 * negative), _EXACT_TENS[_U(power)], at


@lean
def _more_digits(words: Any, at: Any, value: Any) -> tuple[Any, Any]:
    """Append a run of digits to `value`, eight at a time. An overflow gives the largest value."""
    while True:
        word = words[at] ^ (_EACH_BYTE * _U(_ZERO))
        others = ((word + _EACH_BYTE * _U(118)) | word) & (_EACH_BYTE * _U(128))
        count = _U(_trailing_zeros(others)) >> _U(3)
        half_shift = _U(32) - _U(4) * count
        word = word << half_shift << half_shift
        word = (word * _U(10) + (word >> _U(8))) & _U(0x00FF00FF00FF00FF)
        word = (word * _U(100) + (word >> _U(16))) & _U(0x0000FFFF0000FFFF)
        word = (word * _U(10_000) + (word >> _U(32))) & _U(0xFFFFFFFF)
        value = value * _TENS[count] + word if value < _ROOM[count] else ~_U(0)
        at += count
        if others:
            return value, at


@lean
def divide(digits: Any, ten: float) -> float:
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
