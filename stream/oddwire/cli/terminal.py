"""Results go to standard output, and progress to standard error."""

import sys
import time
from collections.abc import Callable


def say(text: str) -> None:
    print(_safe(text), file=sys.stderr, flush=True)


def show(text: str) -> None:
    print(_safe(text), flush=True)


def steps() -> Callable[[str], None]:
    """A `say` that stamps each line with the seconds since the start."""
    began = time.monotonic()
    return lambda text: say(f"[{time.monotonic() - began:5.1f} s] {text}")


def _safe(text: str) -> str:
    from oddwire.wording import printable

    return "\n".join(map(printable, text.split("\n")))
