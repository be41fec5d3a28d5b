"""A text file, perhaps compressed, as blocks of whole lines."""

import gzip
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import BinaryIO, cast

from oddwire.errors import InputError

HEAD_SIZE = 1 << 17
BLOCK_SIZE = 1 << 23
MAX_ROW_SIZE = 1 << 20

_Read = Callable[[int], bytes]


class TextFile:
    def __init__(self, path: Path, encoding: str | None, *, compressed: bool) -> None:
        self._path, self._encoding, self._compressed = path, encoding or "utf-8", compressed
        with self._opened() as stream:
            head = stream.read(HEAD_SIZE) + stream.readline(MAX_ROW_SIZE)
            if "\0" in head:
                raise UnicodeError
            self.head = head.removeprefix("\ufeff")
            # Decoding and encoding again would take as long as parsing.
            self._as_it_is = not encoding and stream.newlines == "\n" and self.head == head

    def blocks(self, skip_lines: int = 0, *, quoted: bool = False) -> Iterator[bytes]:
        """Valid UTF-8. With `quoted`, no block ends inside a quoted value."""
        with self._opened() as stream:
            read, readline = self._readers(stream)
            for _ in range(skip_lines):
                _line(readline)
            while block := read(BLOCK_SIZE):
                block += _line(readline)
                if quoted and b'"' in block and block.count(b'"') % 2:
                    block += _rest_of_quote(readline)
                if not block.isascii():
                    block = block.decode("utf-8-sig").encode()
                yield block

    def _readers(self, stream: TextIOWrapper) -> tuple[_Read, _Read]:
        if self._as_it_is:
            raw = cast(BinaryIO, stream.buffer)
            return raw.read, raw.readline
        return lambda size: stream.read(size).encode(), lambda size: stream.readline(size).encode()

    @contextmanager
    def _opened(self) -> Iterator[TextIOWrapper]:
        try:
            with (
                gzip.open(self._path) if self._compressed else self._path.open("rb") as raw,
                TextIOWrapper(raw, self._encoding) as stream,
            ):
                yield stream
        except UnicodeError:
            raise InputError(
                f"It is not {self._encoding} text. Name its encoding, as in --encoding cp1252 "
                "or --encoding utf-16, or save it as UTF-8."
            ) from None
        except LookupError:
            raise InputError(f"--encoding {self._encoding} is unknown. Try cp1252.") from None
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise InputError("Its gzip data is cut short or damaged. Copy it again.") from None


def _line(readline: _Read) -> bytes:
    line = readline(MAX_ROW_SIZE)
    if len(line) >= MAX_ROW_SIZE:
        raise InputError("A line is longer than 1 MB. Put each row on a line of its own.")
    return line


def _rest_of_quote(readline: _Read) -> bytearray:
    """A lone quote, as in 5" screen, never closes, so the search has a limit."""
    rest = bytearray()
    while len(rest) < MAX_ROW_SIZE and (line := _line(readline)):
        rest += line
        if line.count(b'"') % 2:
            break
    return rest
