"""Whether the service is alive and ready, and whether it has been asked to stop."""

import os
import threading
import time

from oddwire import logs
from oddwire.errors import OddwireError

_DRAIN_S = 20.0


class Stopped(Exception):
    """A stop was asked for while waiting on something that no transaction depends on yet."""


class Health:
    """The loop writes; the HTTP server, the watchdog and signal handlers use other threads."""

    def __init__(self, stall_s: float) -> None:
        self.stall_s = stall_s
        self.problems = {"starting"}
        """Why the service is not ready. Replaced, never changed, so that any thread may read it."""
        self.stuck: str | None = None
        self._beat_s = time.monotonic()
        self._stop_s: float | None = None

    @property
    def stopping(self) -> bool:
        return self._stop_s is not None

    def stop(self) -> None:
        self._stop_s = self._stop_s or time.monotonic()

    def beat(self) -> None:
        self._beat_s = time.monotonic()

    def set(self, problem: str, present: bool) -> None:
        if present != (problem in self.problems):
            self.problems = self.problems ^ {problem}

    def waiting(self) -> None:
        """Call while waiting for something that a stop may abandon."""
        self.beat()
        if self.stopping:
            raise Stopped

    def draining(self) -> None:
        """Call while waiting for acknowledgements, which a stop waits for, up to a point."""
        self.beat()
        if self._stop_s and time.monotonic() - self._stop_s > _DRAIN_S:
            raise OddwireError(
                "Stopped before Kafka acknowledged everything. Nothing is lost: "
                "the next start scores those transactions again."
            )

    def not_alive(self) -> str | None:
        silent_s = time.monotonic() - self._beat_s
        return f"no progress for {silent_s:.0f} s" if silent_s > self.stall_s else self.stuck

    def not_ready(self) -> str | None:
        problems = self.problems | ({"stopping"} if self.stopping else set())
        return self.not_alive() or ", ".join(sorted(problems)) or None

    def watch(self, done: threading.Event) -> None:
        """End a process whose loop has hung, so that it gets restarted.

        This counts its own turns, because a process that was only suspended should rejoin.
        """
        silent_turns = 0
        while not done.wait(self.stall_s / 4):
            hung = time.monotonic() - self._beat_s > self.stall_s
            silent_turns = silent_turns + 1 if hung else 0
            if silent_turns > 4:
                logs.warning("hung", remedy="exiting; restart the service")
                os._exit(1)
