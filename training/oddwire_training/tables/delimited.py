"""CSV and its kin. Polars parses regular blocks, and the `csv` module the few that are not."""

import csv
import re
from collections.abc import Collection, Iterator

import numpy as np
import polars as pl

from oddwire.errors import InputError
from oddwire.features.schema import fold
from oddwire.frames.columns import reject, trimmed
from oddwire.frames.readings import ReadOptions
from oddwire_training.tables.layout import find_layout, split_rows
from oddwire_training.tables.text_file import TextFile

_PLAIN = re.compile(r"-?[0-9]{1,15}(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
_SURELY_DECIMAL = re.compile(r"-?(?:[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,})|0\.[0-9]+)")
_TOTAL = re.compile(r"(?:(?:grand |sub)?totals?|sum|summe|gesamt):?", re.IGNORECASE)


class Delimited:
    def __init__(self, file: TextFile, options: ReadOptions, text: Collection[str]) -> None:
        self._file, self._layout = file, find_layout(file.head)
        kept = set(map(fold, text))
        self._fields: dict[str, pl.DataType] = {}
        self._names: dict[str, str] = {}
        for index, name in enumerate(self._layout.header):
            sample = [row[index] for row in self._layout.sample if index < len(row) and row[index]]
            native = options.decimal != "comma" and fold(name) not in kept and _decimals(sample)
            field = f"column {index + 1}"
            self._fields[field] = pl.Float64() if native else pl.String()
            if name or sample:
                self._names[field] = name or field
        self.columns = [(name, self._fields[field]) for field, name in self._names.items()]
        pointed = pl.Float64() in self._fields.values()
        self.usual_decimal = "point" if pointed or self._layout.separator != ";" else None

    def chunks(self, names: list[str]) -> Iterator[pl.DataFrame]:
        first_row, last_row = 0, pl.DataFrame()
        for block in self._blocks():
            # Polars notices a row that is too long only if it reads every field.
            frame = self._parsed(block, None)
            if frame is None or not self._is_regular(block, frame):
                frame = self._parsed_slowly(block, first_row)
            frame = _without_empty_rows(frame)
            for field in self._fields.keys() - self._names.keys():
                cells = trimmed(frame[field])
                reject(cells, cells.is_not_null(), "has no header. Add one.", first_row)
            first_row += frame.height
            last_row = frame.select(list(self._names)).tail(1) if frame.height else last_row
            yield self._named(frame, names)
        if any(map(_is_total, last_row.rows())):
            raise InputError(f"Row {first_row} is a total, not a transaction. Remove it.")

    def skim(self, names: list[str]) -> Iterator[pl.DataFrame]:
        wanted = [field for field, name in self._names.items() if name in names]
        for block in self._blocks():
            frame = self._parsed(block, wanted)
            if frame is None or _has_quoted_cells(frame):
                frame = self._parsed_slowly(block, None)
            yield self._named(frame, names)

    def _blocks(self) -> Iterator[bytes]:
        return self._file.blocks(self._layout.header_lines, quoted=True)

    def _named(self, frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
        wanted = set(names)
        return pl.DataFrame([frame[f].alias(n) for f, n in self._names.items() if n in wanted])

    def _parsed(self, block: bytes, fields: list[str] | None) -> pl.DataFrame | None:
        try:
            lazy = pl.scan_csv(
                block, has_header=False, separator=self._layout.separator, schema=self._fields
            )
            return (lazy if fields is None else lazy.select(fields)).collect()
        except pl.exceptions.PolarsError:
            return None

    def _is_regular(self, block: bytes, frame: pl.DataFrame) -> bool:
        """Polars fills a short row with blanks, so account for every separator."""
        separator = self._layout.separator
        surplus = np.count_nonzero(np.frombuffer(block, np.uint8) == ord(separator))
        surplus -= frame.height * (frame.width - 1)
        if b'"' not in block:
            return bool(surplus == 0)
        texts = (column for column in frame if column.dtype == pl.String)
        quoted = sum(text.str.count_matches(separator, literal=True).sum() for text in texts)
        return bool(surplus == quoted) and not _has_quoted_cells(frame)

    def _parsed_slowly(self, block: bytes, first_row: int | None) -> pl.DataFrame:
        """Everything as text. Without `first_row`, faults are left for the pass that has it."""
        width = len(self._fields)
        needed = max(index for index, name in enumerate(self._layout.header, 1) if name)
        rows: list[list[str]] = []
        problem = ""
        try:
            for _, row in split_rows(block.decode(), self._layout.separator, strict=True):
                if len(row) < needed or any(row[width:]):
                    problem = (
                        f"has {len(row)} fields, but the header has {needed}. Correct or remove "
                        f"it, and quote any value that holds {self._layout.separator!r}."
                    )
                    break
                rows.append(row[:width] + [""] * (width - len(row)))
        except csv.Error:
            problem = 'has a quote that does not end its value. Write a quote in a value as "".'
        if problem and first_row is not None:
            raise InputError(f"Row {first_row + len(rows) + 1} {problem}")
        return pl.DataFrame(rows, dict.fromkeys(self._fields, pl.String), orient="row")


def _decimals(sample: list[str]) -> bool:
    """Whether Polars can parse the column itself: it has a decimal point, and is no id."""
    return any(map(_SURELY_DECIMAL.fullmatch, sample)) and all(map(_PLAIN.fullmatch, sample))


def _is_total(row: tuple[object, ...]) -> bool:
    cells = [text for cell in row if cell is not None and (text := str(cell).strip())]
    return 0 < len(cells) < len(row) and bool(_TOTAL.fullmatch(cells[0]))


def _has_quoted_cells(frame: pl.DataFrame) -> bool:
    """Polars keeps the quotes of a value that has a space after the separator."""
    return any(c.str.contains(r'^ +"').any() for c in frame if c.dtype == pl.String)


def _without_empty_rows(frame: pl.DataFrame) -> pl.DataFrame:
    empty = pl.repeat(True, frame.height, eager=True)
    for column in frame:
        empty &= (trimmed(column) if column.dtype == pl.String else column).is_null()
        if not empty.any():
            return frame
    return frame.filter(~empty)
