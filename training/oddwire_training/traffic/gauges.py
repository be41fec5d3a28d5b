"""The demo's reading of the service's metrics."""

import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from oddwire.errors import OddwireError

_EVERY_S = 0.5


class Gauges:
    def __init__(self, url: str) -> None:
        self.url = url
        self.consumed = 0
        self.per_second = 0.0
        self._series: dict[tuple[str, ...], float] = {}
        self._read_s = time.monotonic()

    def refresh(self) -> bool:
        """Scrape, if it is time to."""
        now = time.monotonic()
        if now - self._read_s < _EVERY_S:
            return False
        connection = HTTPConnection(urlsplit(self.url).netloc, timeout=10)
        try:
            connection.request("GET", "/metrics")
            families = text_string_to_metric_families(connection.getresponse().read().decode())
        except OSError as error:
            raise OddwireError(f"The demo's service no longer answers: {error}.") from None
        samples = (sample for family in families for sample in family.samples)
        self._series = {(s.name, *sorted(s.labels.values())): s.value for s in samples}
        consumed = int(sum(self._of("transactions_total").values()))
        self.per_second = (consumed - self.consumed) / (now - self._read_s)
        self.consumed, self._read_s = consumed, now
        return True

    def get(self, name: str, *labels: str) -> float | None:
        return self._series.get((f"oddwire_{name}", *sorted(labels)))

    def latency_s(self, quantile: float) -> float | None:
        """Interpolated within its bucket, as Prometheus does."""
        buckets = {float(k[0]): n for k, n in self._of("latency_seconds_bucket").items()}
        if not (total := buckets.pop(np.inf, 0)):
            return None
        return float(np.interp(quantile * total, [0, *buckets.values()], [0, *buckets]))

    def _of(self, name: str) -> dict[tuple[str, ...], float]:
        return {
            key[1:]: value for key, value in self._series.items() if key[0] == f"oddwire_{name}"
        }
