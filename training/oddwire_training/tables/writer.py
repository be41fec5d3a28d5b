"""Writing frames as one CSV or Parquet file, in bounded memory."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from oddwire.errors import InputError
from oddwire.files import replacing

_FORMULA = r"^(?:[\t\r]|\s*[=+@-])"
_NUMBER = r"^[+-]?[0-9]+(?:\.[0-9]+)?$"


def write_chunks(path: Path, frames: Iterable[pl.DataFrame]) -> None:
    """The suffix picks the format. On any error, an existing file stays as it was."""
    write = {".csv": _write_csv, ".parquet": _write_parquet}.get(path.suffix.lower())
    if write is None:
        raise InputError(f"Cannot tell the format of {path}. End its name in .csv or .parquet.")
    with replacing(path) as scratch:
        write(scratch, frames)


def _write_csv(path: Path, frames: Iterable[pl.DataFrame]) -> None:
    with path.open("wb") as stream:
        for index, frame in enumerate(frames):
            if index == 0:
                names = _defused(pl.Series(frame.columns, dtype=pl.String))
                pl.DataFrame(schema=names.to_list()).write_csv(stream)
            texts = (c for c in frame if c.dtype in (pl.String, pl.Categorical, pl.Enum))
            safe = frame.with_columns(_defused(text.cast(pl.String)) for text in texts)
            safe.write_csv(stream, include_header=False)


def _defused(text: pl.Series) -> pl.Series:
    """An apostrophe makes a spreadsheet show a formula rather than run it."""
    formulas = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    if not formulas.any():
        return text
    return ("'" + text).zip_with(formulas.fill_null(False), text).rename(text.name)


def _write_parquet(path: Path, frames: Iterable[pl.DataFrame]) -> None:
    """Polars cannot append to Parquet, so the frames wait on disk.

    Letting it pull them would make them on its threads, out of reach of Ctrl-C.
    """
    with TemporaryDirectory(dir=path.parent, prefix=".oddwire-") as folder:
        parts = []
        for index, frame in enumerate(frames):
            part = Path(folder, str(index))
            frame.write_ipc(part)
            parts.append(pl.scan_ipc(part, glob=False))
        pl.concat(parts or [pl.LazyFrame()], how="vertical_relaxed").sink_parquet(path)
