"""Writing a file so that readers see the old contents or the new, never a part."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oddwire.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which replaces `path` only if the block succeeds."""
    scratch = _scratch_for(path)
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def require_writable(path: Path) -> None:
    """Fail now, rather than after the long work whose result goes there."""
    _scratch_for(path).unlink()


def _scratch_for(path: Path) -> Path:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a file name.")
    scratch = path.with_name(f".{secrets.token_hex(4)}.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch.touch(exist_ok=False)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
    return scratch
