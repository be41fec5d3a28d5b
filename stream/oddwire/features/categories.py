"""Category values as small numbers."""

from collections.abc import Sequence

import numpy as np

from oddwire.arrays import Floats
from oddwire.features.schema import Text
from oddwire.features.values import as_text, as_texts


def level_of(value: Text) -> str:
    return as_text(value).casefold()


class Levels:
    """Known values are numbered in the order given. All others share the next number."""

    def __init__(self, known: Sequence[str]) -> None:
        self._codes = {level_of(name): code for code, name in enumerate(known)}
        self._other = len(known)

    def codes(self, values: Sequence[Text]) -> Floats:
        # Only text can be its own key: True and 1 would be the same one.
        if set(map(type, distinct := set(values))) != {str}:
            distinct = set(values := as_texts(values))
        codes = {value: self._codes.get(level_of(value), self._other) for value in distinct}
        return np.fromiter(map(codes.__getitem__, values), np.float64, len(values))
