"""Category values as small numbers."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from oddwire.arrays import Floats
from oddwire.features.schema import Text
from oddwire.features.values import as_text


def level_of(value: Text) -> str:
    return as_text(value).casefold()


class Levels:
    """Known values are numbered in the order given. All others share the next number."""

    def __init__(self, known: Sequence[str]) -> None:
        codes = {level_of(name): code for code, name in enumerate(known)}
        self._code = lru_cache(4096, typed=True)(lambda v: codes.get(level_of(v), len(known)))

    def codes(self, values: Sequence[Text]) -> Floats:
        return np.fromiter(map(self._code, values), np.float64, len(values))
