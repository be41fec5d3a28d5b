"""Finding the separator and the header in the first lines of delimited text."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from statistics import median_low

from oddwire.errors import InputError

SEPARATORS = "\t;,|"
SAMPLE_ROWS = 200

_DECLARED = re.compile(r'"?sep=([\t -/:-@|])"?[;,\t]*\n', re.IGNORECASE)
_VALUE = re.compile(r"[^\w]*\d[\d\WTZeE]*")
"""A number, an amount or a date, and so no name for a column."""


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    header_lines: int
    """The lines up to the end of the header, titles included."""
    sample: list[list[str]]


def find_layout(head: str) -> Layout:
    """The separator is the one under which most rows match a header."""
    declared = _DECLARED.match(head)
    if declared:
        head = "\n" + head[declared.end() :]
    tables = {mark: _rows(head, mark) for mark in (declared[1] if declared else SEPARATORS)}
    layouts = [_layout(mark, rows) for mark, rows in tables.items() if rows]
    if not layouts:
        raise InputError("It has no header row. Give a file with a header and rows.")
    layout = max(layouts, key=_fit)
    names = [name for name in layout.header if name]
    if _has_values(names) and names[:2] != ["0", "1"]:
        raise InputError(
            f"Line {layout.header_lines} holds values, but no header above it names all of its "
            f"{len(layout.header)} columns. Add the names."
        )
    return layout


def split_rows(text: str, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """The trimmed cells of each row that is not empty, with the line on which it ends."""
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    for row in reader:
        if any(cells := [cell.strip() for cell in row]):
            yield reader.line_num, cells


def _rows(head: str, separator: str) -> list[tuple[int, list[str]]]:
    rows: list[tuple[int, list[str]]] = []
    # Under the wrong separator a quote may never close.
    with suppress(csv.Error):
        rows.extend(islice(split_rows(head, separator, strict=False), SAMPLE_ROWS))
    return rows


def _layout(separator: str, rows: list[tuple[int, list[str]]]) -> Layout:
    """The header is the first row as full as the usual one, unless a better one follows it."""
    lines, cells = zip(*rows, strict=True)
    filled = [sum(map(bool, row)) for row in cells]
    usual = median_low([count for count in filled if count > 1] or [1])
    # pandas and R leave the first column, their index, without a name.
    at = next(i for i, row in enumerate(cells) if filled[i] + (not row[0]) >= usual)
    while at + 1 < len(cells) and not _has_values(cells[at + 1]):
        wider = filled[at + 1] > filled[at] + (not cells[at][0])
        if not (wider or (_has_values(cells[at]) and filled[at + 1] == filled[at])):
            break
        at += 1
    return Layout(separator, cells[at], lines[at], list(cells[at + 1 :]))


def _fit(layout: Layout) -> tuple[int, int]:
    width = max(index for index, name in enumerate(layout.header, 1) if name)
    rows = (layout.header, *layout.sample)
    return sum(len(row) >= max(width, 2) for row in rows), width


def _has_values(cells: list[str]) -> bool:
    return any(map(_VALUE.fullmatch, cells))
