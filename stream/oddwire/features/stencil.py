"""Lifting the numbers out of messages that are laid out exactly like one that decoded well.

A producer writes every message the same way, and making a Python float of each number costs more
than scoring it. A stencil holds the bytes between the values of a sample. A message that matches
them has its numbers read straight into the matrix, while its other values are handed to msgspec.
Any other message is a miss, and takes the ordinary path: a stencil never rejects one.
"""

import re
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from oddwire.arrays import Flags, Floats, Ints, Keys, lean
from oddwire.features.decimals import NOTES, as_float, note_decimal
from oddwire.features.layout import Columns, Layout
from oddwire.features.schema import Text

_FIELD = re.compile(rb'\s*[{,]\s*"([^"\\]*)"\s*:\s*("(?:[^"\\]|\\.)*"|[-+.\w]+)')
_PAD = 32
_PADDING = bytes(_PAD)
_QUOTE, _BACKSLASH, _COMMA, _ZERO, _N = b'"\\,0n'
_NULL = int.from_bytes(b"null", "little")
_IN_TOKEN = np.array([bool(re.match(rb"[-+.\w]", bytes([byte]))) for byte in range(256)])
_TEXT = -1
_U = np.uint64

_decode_texts = msgspec.json.Decoder(list[Text]).decode


class Stencil:
    def __init__(self, layout: Layout, sample: bytes, fields: list[re.Match[bytes]]) -> None:
        self._layout = layout
        numbers, required = layout.schema.numbers, set(layout.schema.required)
        names = [layout.name_of(field[1].decode()) for field in fields]
        self._texts = [name for name in names if name not in numbers]
        columns = {name: column for column, name in enumerate(numbers)}
        gaps = [sample[field.start() : field.start(2)] for field in fields]
        gaps.append(sample[fields[-1].end() :])
        self._gaps = _words(b"".join(gaps) + _PADDING)
        self._steps = np.array(
            [
                (len(gap), columns.get(name or "", _TEXT), name not in required)
                for gap, name in zip(gaps, [*names, None], strict=True)
            ]
        )

    @classmethod
    def cut(cls, layout: Layout, sample: bytes) -> "Stencil | None":
        """From a message that the layout decodes. None unless it is flat, with no key twice."""
        fields, at = [], 0
        while field := _FIELD.match(sample, at):
            fields.append(field)
            at = field.end()
        flat = fields and sample[at:].strip() == b"}"
        return (
            cls(layout, sample, fields)
            if flat and len({f[1] for f in fields}) == len(fields)
            else None
        )

    def read(self, messages: Sequence[bytes], sizes: Ints) -> tuple[Columns, Flags] | None:
        """The columns, and which rows hold nothing yet. None if msgspec refuses some value."""
        joined = b"".join([_PADDING, *messages, _PADDING])
        rows, width = len(messages), len(self._texts)
        numbers = np.empty((rows, len(self._layout.schema.numbers)))
        scratch = (np.zeros((NOTES, numbers.shape[1]), _U), np.full(numbers.shape[1], np.nan))
        missed, others = (
            np.empty(rows, np.bool_),
            np.empty(len(joined) + 2 * rows * width, np.uint8),
        )
        text = (np.frombuffer(joined, np.uint8), _words(joined))
        length = _lift(*text, sizes, self._gaps, self._steps, *scratch, numbers, others, missed)
        try:
            values = _decode_texts(b"[%b]" % others[: max(length - 1, 0)].tobytes())
        except ValueError:
            return None
        found = {name: values[place::width] for place, name in enumerate(self._texts) if name}
        texts = {name: found.get(name) or [None] * rows for name in self._layout.text_names}
        return Columns(numbers, texts), missed


def _words(data: bytes) -> Any:
    """The eight bytes from each position on."""
    return np.ndarray(len(data) - 7, "<u8", data, strides=(1,))


@lean
def _lift(
    text: Any,
    words: Any,
    sizes: Ints,
    gaps: Any,
    steps: Ints,
    notes: Keys,
    divisors: Floats,
    numbers: Floats,
    others: Any,
    missed: Flags,
) -> int:
    """`others` receives the values that are not read here, with a comma after each."""
    end, written = _U(_PAD), _U(0)
    for row in range(len(sizes)):
        at, end, gap, row_start, fits = end, end + _U(sizes[row]), _U(0), written, True
        for step in range(len(steps)):
            length, column, may_be_null = _U(steps[step, 0]), steps[step, 1], steps[step, 2]
            fits = bool(at + length <= end) and _same(words, at, gaps, gap, length)
            at, gap = at + length, gap + length
            if not fits or step == len(steps) - 1:
                break
            if column == _TEXT:
                stop = _end_of_value(text, at, end)
                fits = at < stop < end and (may_be_null or text[at] != _N)
                if not fits:
                    break
                for i in range(stop - at):
                    others[written + i] = text[at + i]
                written, at = written + stop - at + _U(1), stop
                others[written - _U(1)] = _COMMA
            elif may_be_null and words[at] & _U(0xFFFFFFFF) == _U(_NULL):
                divisors[column], at = np.nan, at + _U(4)
            else:
                divisor, at = note_decimal(text, words, at, notes, _U(column))
                divisors[_U(column)], fits = divisor, divisor != 0
                if not fits:
                    break
        doubts = 0
        for place in range(len(divisors)):
            numbers[row, place] = value = as_float(notes, divisors, place)
            doubts += np.isnan(value) != np.isnan(divisors[place])
        missed[row] = doubts > 0 or not fits or at != end
        if missed[row]:
            written = row_start
            for step in range(len(steps) - 1):
                if steps[step, 1] == _TEXT:
                    others[written], others[written + _U(1)] = _ZERO, _COMMA
                    written += _U(2)
    return int(written)


@lean
def _same(words: Any, at: Any, gaps: Any, gap: Any, length: Any) -> bool:
    while length > _U(8) and words[at] == gaps[gap]:
        at, gap, length = at + _U(8), gap + _U(8), length - _U(8)
    return bool(length <= _U(8) and (words[at] ^ gaps[gap]) << (_U(64) - _U(8) * length) == _U(0))


@lean
def _end_of_value(text: Any, at: Any, end: Any) -> Any:
    """Of a string or a bare word. Whether it is valid is for msgspec to say."""
    if text[at] != _QUOTE:
        while at < end and _IN_TOKEN[text[at]]:
            at += _U(1)
        return at
    at += _U(1)
    while at < end and text[at] != _QUOTE:
        at += _U(2 if text[at] == _BACKSLASH else 1)
    return at + _U(1)
