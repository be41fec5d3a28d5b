"""Logs as JSON lines on standard error: rate-limited, and never with a message's contents."""

import json
import logging
import sys
import time
from datetime import UTC, datetime

from oddwire.card_numbers import masked

LINES_PER_MINUTE = 20
"""For each event."""

_logger = logging.getLogger("oddwire")


def info(event: str, **fields: object) -> None:
    _logger.info(event, extra={"fields": fields})


def warning(event: str, **fields: object) -> None:
    _logger.warning(event, extra={"fields": fields})


def configure(clients: bool = True) -> None:
    """`clients` lets the Kafka libraries' warnings through. Their debug lines hold payloads."""
    handler = logging.StreamHandler(sys.stderr)
    handler.addFilter(_RateLimit())
    handler.setFormatter(_JsonLines())
    for name in ("oddwire", "kafka", "librdkafka"):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel("INFO" if name == "oddwire" else "WARNING" if clients else "CRITICAL")


class _RateLimit(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._windows: dict[object, tuple[float, int]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        event = record.msg if record.name == "oddwire" else (record.pathname, record.lineno)
        now = time.monotonic()
        began, lines = self._windows.get(event, (now, 0))
        if now - began >= 60:
            record.suppressed = max(lines - LINES_PER_MINUTE, 0)
            began, lines = now, 0
        self._windows[event] = began, lines + 1
        return lines < LINES_PER_MINUTE


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
        }
        if record.name == "oddwire":
            line |= {"event": record.msg, **getattr(record, "fields", {})}
        else:
            line |= {"event": "kafka_client", "detail": masked(record.getMessage())[:500]}
        if suppressed := getattr(record, "suppressed", 0):
            line["suppressed"] = suppressed
        return json.dumps(line, default=str)
