"""The metrics as Prometheus series."""

from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from oddwire.service.health import Health
from oddwire.service.metrics import Histogram, Metrics

Values = float | None | Mapping[Any, float | None]
"""One value, or one for each label or tuple of labels. None leaves a series out."""


class Exposition(Collector):
    def __init__(self, metrics: Metrics, health: Health) -> None:
        self._metrics, self._health = metrics, health

    def collect(self) -> Iterator[Metric]:
        yield from self._work()
        yield from self._model()
        yield from self._recall()

    def _work(self) -> Iterator[Metric]:
        m = self._metrics
        yield _counter("transactions", "Records consumed.", m.transactions, "outcome")
        yield _counter("alerts", "Alerts that the broker acknowledged.", m.alerts)
        yield _counter(
            "dead_letters", "Dead letters acknowledged.", m.dead_letters, "source", "cause"
        )
        yield _counter("labels", "Labels read, counted by one replica.", m.labels, "outcome")
        yield _counter("expired_records", "Input that retention removed unread.", m.expired)
        yield _counter("rebalances", "Assignments received.", m.rebalances)
        yield _histogram("latency_seconds", "From Kafka timestamp to final decision.", m.latency)
        yield _histogram("scoring_seconds", "From poll to decision, in the process.", m.scoring)
        yield _gauge("lag_records", "Records not yet read.", m.lag, "partition")
        yield _gauge("ready", "1 while /readyz passes.", float(not self._health.not_ready()))
        yield _gauge("cards", "Card histories held by this replica.", m.cards)
        yield _gauge("restoring_partitions", "Partitions whose cards are loading.", m.restoring)

    def _model(self) -> Iterator[Metric]:
        m, recent = self._metrics, self._metrics.recent
        model, drift = recent.model, recent.drift()
        yield _gauge("model_info", "The model in use.", {model.version: 1}, "version")
        yield _counter("model_reloads", "Changes of the model file.", m.reloads, "outcome")
        yield _counter("detector_alerts", "Alerts on which a detector fired.", m.fired, "detector")
        yield _histogram("score", "Scores.", m.score)
        yield _gauge("threshold_score", "The score from which it alerts.", model.threshold)
        yield _gauge(
            "expected_alert_ratio", "Share of alerts in training.", model.expected_alert_rate
        )
        yield _gauge("recent_alert_ratio", "Share of alerts lately.", recent.alert_ratio())
        indices = [] if drift is None else drift.tolist()
        features = {s.name: i for s, i in zip(model.sources, indices, strict=False) if s.steady}
        yield _gauge("feature_drift", "Population stability index.", features, "feature")
        yield _gauge("score_drift", "Population stability index.", indices[-1] if indices else None)

    def _recall(self) -> Iterator[Metric]:
        figures = self._metrics.recall
        for name, field, text in (
            ("recall_ratio", "recall", "Share of labelled frauds that alerted."),
            ("money_recall_ratio", "money_recall", "The same, weighted by amount."),
            ("precision_ratio", "precision", "Share of labelled alerts that were fraud."),
            ("label_maturity_ratio", "maturity", "Share of fraud labels expected by now."),
        ):
            values = {window: getattr(w, field) for window, w in figures.windows.items()}
            yield _gauge(name, f"{text} The same on every replica.", values, "window")
        counts = {(n, v): c for n, w in figures.windows.items() for v, c in w.counts.items()}
        yield _gauge("decisions", "The counts behind those ratios.", counts, "window", "verdict")
        yield _gauge(
            "label_delay_seconds", "From a fraud to its label.", figures.delays_s, "quantile"
        )


def _counter(name: str, text: str, values: Values, *labels: str) -> Metric:
    return _filled(CounterMetricFamily(f"oddwire_{name}", text, labels=labels), values)


def _gauge(name: str, text: str, values: Values, *labels: str) -> Metric:
    return _filled(GaugeMetricFamily(f"oddwire_{name}", text, labels=labels), values)


def _filled(family: CounterMetricFamily | GaugeMetricFamily, values: Values) -> Metric:
    series = list(values.items()) if isinstance(values, Mapping) else [((), values)]
    for key, value in series:
        if value is not None:
            family.add_metric(list(map(str, key if isinstance(key, tuple) else (key,))), value)
    return family


def _histogram(name: str, text: str, histogram: Histogram) -> Metric:
    bounds = [*map(floatToGoString, histogram.bounds), "+Inf"]
    buckets = list(zip(bounds, histogram.counts.cumsum().tolist(), strict=True))
    return HistogramMetricFamily(f"oddwire_{name}", text, buckets, histogram.total)
