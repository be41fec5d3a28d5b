"""Category values as small numbers."""

from collections.abc import Callable, Sequence

import numpy as np

from oddwire.arrays import Floats, Keys
from oddwire.features.keys import keys_of
from oddwire.features.schema import Text
from oddwire.features.values import as_names, as_texts


def levels_of(values: Sequence[Text]) -> list[str]:
    """The form in which categories are compared. A spreadsheet makes 742 of the code 0742."""
    return [name.lstrip("0") or "0" if name.isdecimal() else name for name in as_names(values)]


def category_keys_of(values: Sequence[Text]) -> Keys:
    return _by_level(values, lambda levels: keys_of(levels).tolist(), np.uint64)


class Levels:
    """Known values are numbered in the order given. All others share the next number."""

    def __init__(self, known: Sequence[str]) -> None:
        self._codes = {level: code for code, level in enumerate(levels_of(known))}

    def codes(self, values: Sequence[Text]) -> Floats:
        code, other = self._codes.get, len(self._codes)
        return _by_level(values, lambda levels: [code(x, other) for x in levels], np.float64)


def _by_level(
    values: Sequence[Text], numbers_for: Callable[[list[str]], list[int]], dtype: type
) -> np.ndarray:
    """Categories repeat, so each distinct one is worked out once."""
    # Only text can be its own key: True and 1 would be the same one.
    if set(map(type, distinct := list(set(values)))) != {str}:
        distinct = list(set(values := as_texts(values)))
    numbers = dict(zip(distinct, numbers_for(levels_of(distinct)), strict=True))
    return np.fromiter(map(numbers.__getitem__, values), dtype, len(values))
