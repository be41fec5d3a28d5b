"""Noticing that the model file was replaced, and loading it without holding up the loop."""

import threading
from collections.abc import Sequence
from pathlib import Path
from queue import SimpleQueue

from oddwire import logs
from oddwire.errors import InputError
from oddwire.model.model import load
from oddwire.service.metrics import Metrics
from oddwire.service.pipeline import Loaded
from oddwire.service.warm import warm

_EVERY_S = 0.5


class Reloader:
    def __init__(self, path: Path, topic: str) -> None:
        self._path, self._topic = path, topic
        self._arrivals = SimpleQueue[Loaded | Exception]()
        self._stamp = self._look()
        self.first = self._load()

    def watch(self, done: threading.Event) -> None:
        previous = self._stamp
        while not done.wait(_EVERY_S):
            stamp = self._look()
            if stamp == previous != self._stamp:  # twice the same, or it is still being copied
                self._stamp = stamp
                try:
                    self._arrivals.put(self._load())
                except Exception as error:  # whatever is wrong with it, the old model serves on
                    self._arrivals.put(error)
            previous = stamp

    def successor(
        self, current: Loaded, messages: Sequence[bytes | None], metrics: Metrics
    ) -> Loaded | None:
        """A new model that can take over, if one has arrived. `messages` are recent good ones."""
        if self._arrivals.empty():
            return None
        arrival = self._arrivals.get()
        if isinstance(arrival, Loaded) and arrival.model.version == current.model.version:
            return None
        problem = arrival if isinstance(arrival, Exception) else _clash(current, arrival, messages)
        if problem or isinstance(arrival, Exception):
            metrics.reloads["refused"] += 1
            logs.warning("model_refused", cause=str(problem), serving=current.model.version)
            return None
        metrics.reloads["swapped"] += 1
        logs.info("model_swapped", version=arrival.model.version, previous=current.model.version)
        return arrival

    def _look(self) -> tuple[int, ...] | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _load(self) -> Loaded:
        loaded = Loaded(load(self._path), self._topic)
        warm(loaded)
        return loaded


def _clash(current: Loaded, new: Loaded, messages: Sequence[bytes | None]) -> InputError | None:
    old, next_ = current.model, new.model
    if bool(old.schema.roles.card) != bool(next_.schema.roles.card):
        return InputError("Only one of the two models uses card history. Restart to change over.")
    if old.measurer.key_fingerprint != next_.measurer.key_fingerprint:
        return InputError("The new model has another card key, so it could not find any card.")
    if not messages and (more := set(next_.schema.required) - set(old.schema.required)):
        return InputError(f"No message has shown yet that it has {min(more)!r}. Restart to insist.")
    rejects = new.decoder.decode(messages).rejects
    if 2 * len(rejects) > len(messages):
        return InputError(f"The new model would reject current messages: {rejects[min(rejects)]}.")
    return None
