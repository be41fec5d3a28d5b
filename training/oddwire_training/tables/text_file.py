"""A text file, perhaps compressed, as blocks of whole lines."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from oddwire.errors import InputError

HEAD_CHARACTERS = 1 << 17
BLOCK_CHARACTERS = 1 << 23
MAX_ROW_CHARACTERS = 1 << 20


class TextFile:
    def __init__(self, path: Path, encoding: str | None, *, compressed: bool) -> None:
        self._path, self._encoding, self._compressed = path, encoding or "utf-8", compressed
        with self._opened() as stream:
            self.head = stream.read(HEAD_CHARACTERS) + stream.readline(MAX_ROW_CHARACTERS)
            if "\0" in self.head:
                raise UnicodeError

    def blocks(self, skip_lines: int = 0, *, quoted: bool = False) -> Iterator[bytes]:
        """UTF-8 with plain line ends. With `quoted`, no block ends inside a quoted value."""
        with self._opened() as stream:
            for _ in range(skip_lines):
                stream.readline()
            while block := stream.read(BLOCK_CHARACTERS):
                end = _line(stream)
                quotes = end.count('"') + (block.count('"') if '"' in block else 0)
                # A lone quote, as in 5" screen, never closes: the limit ends the search.
                while quoted and quotes % 2 and len(end) < MAX_ROW_CHARACTERS:
                    if not (line := _line(stream)):
                        break
                    end += line
                    quotes += line.count('"')
                yield (block + end).encode()

    @contextmanager
    def _opened(self) -> Iterator[TextIO]:
        encoding = "utf-8-sig" if self._encoding.lower() in ("utf-8", "utf8") else self._encoding
        try:
            with (
                gzip.open(self._path, "rt", encoding=encoding)
                if self._compressed
                else self._path.open(encoding=encoding)
            ) as stream:
                yield stream
        except UnicodeError:
            raise InputError(
                f"It is not {self._encoding} text. Name its encoding, as in --encoding cp1252 "
                "or --encoding utf-16, or save it as UTF-8."
            ) from None
        except LookupError:
            raise InputError(f"--encoding {encoding} is unknown. Try cp1252 or utf-16.") from None
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise InputError("Its gzip data is cut short or damaged. Copy it again.") from None


def _line(stream: TextIO) -> str:
    line = stream.readline(MAX_ROW_CHARACTERS)
    if len(line) == MAX_ROW_CHARACTERS:
        raise InputError(f"A line is over {MAX_ROW_CHARACTERS:,} characters. Put a row on each.")
    return line
