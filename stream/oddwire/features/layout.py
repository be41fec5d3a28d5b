"""A compiled reader for messages of one shape.

A message that fits the layout is decoded by msgspec in one call. Any other key, even a new extra
one, makes that call fail, and `repair` then reads the message whatever its spelling. So the fast
path never takes a differently spelled optional field for a blank.
"""

import re
import struct
from collections.abc import Mapping, Sequence
from itertools import starmap
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import astuple

from oddwire.arrays import Floats
from oddwire.features.json_input import missing_field, read_number, read_text
from oddwire.features.schema import DEFAULT_ID, Schema, Text, fold

MAX_EXTRA_FIELDS = 1024

_PLAIN_KEY = re.compile(r'[^"\\\x00-\x1f\ud800-\udfff]{1,200}')


class Columns(NamedTuple):
    """Messages' values, not yet checked."""

    numbers: Floats
    texts: dict[str, list[Text]]

    def patch(self, rows: list[int], other: "Columns") -> None:
        self.numbers[rows] = other.numbers
        for name, column in self.texts.items():
            for row, value in zip(rows, other.texts[name], strict=True):
                column[row] = value


class Layout:
    def __init__(self, schema: Schema, seen: Mapping[str, bool] | None = None) -> None:
        """`seen` holds the keys of earlier messages, each with whether its value was nested."""
        self.schema = schema
        self._seen = dict(seen or {})
        roles = schema.roles
        texts = (roles.id or DEFAULT_ID, *roles.time, roles.card, roles.merchant)
        self._names = list(
            dict.fromkeys(filter(None, (*schema.numbers, *texts, *schema.categories)))
        )
        self._required = set(schema.required)
        self._getters = {name: attrgetter(f"f{i}") for i, name in enumerate(self._names)}

        spelled = {fold(key): key for key in self._seen}
        keys = [spelled.get(fold(name), name) for name in self._names]
        self._by_key = dict(zip(keys, self._names, strict=True))
        self.text_names = self._names[len(schema.numbers) :]
        known = set(map(fold, self._names))
        extras = [key for key in self._seen if fold(key) not in known]
        self.has_nested_extras = any(self._seen[key] for key in extras)
        self.row_type = self._define(keys, extras)
        self.decode = msgspec.json.Decoder(self.row_type, strict=False).decode

        # "?" packs any object, so a whole row goes through `struct` without being picked apart.
        codes = "".join("d" if name in self._required else "?7x" for name in schema.numbers)
        others = len(keys) + len(extras) - len(schema.numbers)
        self._packer = struct.Struct(f"={codes}{others}?{-others % 8}x")
        self._blankable = [i for i, name in enumerate(schema.numbers) if name not in self._required]
        self.placeholder = self._row([0.0] * len(self._names))

    def _define(self, keys: list[str], extras: list[str]) -> type[msgspec.Struct]:
        fields: list[Any] = []
        for i, name in enumerate(self._names):
            kind: Any = float if i < len(self.schema.numbers) else str | int | float | bool
            required = name in self._required
            fields.append((f"f{i}", kind) if required else (f"f{i}", kind | None, None))
        for key in extras:
            fields.append((f"f{len(fields)}", Any if self._seen[key] else Text, None))
        # msgspec cannot match a key with quotes in it. Such messages all take the slow path.
        rename = {
            f"f{i}": key if _PLAIN_KEY.fullmatch(key) else f"unmatched field {i}"
            for i, key in enumerate(keys + extras)
        }
        return msgspec.defstruct(
            "Row", fields, rename=rename, kw_only=True, gc=False, forbid_unknown_fields=True
        )

    def _row(self, values: Sequence[object]) -> msgspec.Struct:
        return self.row_type(**{f"f{i}": value for i, value in enumerate(values)})

    def repair(self, message: Mapping[str, object]) -> msgspec.Struct:
        """Read a message that does not fit. Raises BadRecord."""
        exact = all(map(message.__contains__, self._names))
        folded = {} if exact else {fold(str(key)): value for key, value in message.items()}
        values = []
        for i, name in enumerate(self._names):
            read = read_number if i < len(self.schema.numbers) else read_text
            value = read(name, message[name] if name in message else folded.get(fold(name)))
            if value is None and name in self._required:
                raise missing_field(name)
            values.append(value)
        return self._row(values)

    def fitted_to(self, message: Mapping[str, object]) -> "Layout":
        """A layout that also fits this message's keys, or this one if it has nothing to learn."""
        seen = {key: nested for key, nested in self._seen.items() if key not in message}
        for key, value in message.items():
            if isinstance(key, str) and _PLAIN_KEY.fullmatch(key):
                seen[key] = self._seen.get(key, False) or isinstance(value, dict | list)
        respelled = any(
            key not in self.row_type.__struct_encode_fields__ for key in seen.keys() & message
        )
        if seen == self._seen and not respelled:
            return self
        return Layout(self.schema, dict(list(seen.items())[-MAX_EXTRA_FIELDS - len(self._names) :]))

    def name_of(self, key: str) -> str | None:
        """The column that a message's key stands for. None for an extra field."""
        return self._by_key.get(key)

    def columns(self, rows: Sequence[msgspec.Struct]) -> Columns:
        packed = b"".join(starmap(self._packer.pack, map(astuple, rows)))
        shape = (len(rows), len(self.schema.numbers))
        matrix: Floats = np.ndarray(shape, float, packed, 0, (self._packer.size, 8)).copy()
        for i in self._blankable:
            matrix[:, i] = list(map(self._getters[self.schema.numbers[i]], rows))
        return Columns(matrix, {n: list(map(self._getters[n], rows)) for n in self.text_names})
