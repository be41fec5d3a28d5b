"""What the demo shows: a live view in a terminal, and plain lines when piped."""

from collections import deque
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from oddwire.messages import Alert
from oddwire.wording import alert_line, printable
from oddwire_training.traffic.gauges import Gauges

_SHOWN = 10


class Screen:
    def __init__(self, brokers: str, gauges: Gauges) -> None:
        self.gauges = gauges
        self._console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
        self._live = Live(console=self._console, auto_refresh=False)
        self._alerts = deque[Alert](maxlen=_SHOWN)
        self._scrapes = 0
        self._console.print(f"Broker   {brokers}   (try: oddwire alerts --brokers {brokers})")
        self._console.print(f"Metrics  {gauges.url}")

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._console.soft_wrap = False
            self._live.start()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._live.stop()
        if failure is None:
            self._console.print("\nSummary")
            for name, value in self._figures(final=True).items():
                self._console.print(f"  {name:<13}{value}")

    def update(self, alerts: list[Alert]) -> None:
        self._alerts.extend(alerts)
        scraped = self.gauges.refresh()
        self._scrapes += scraped
        if self._console.is_terminal:
            if scraped:
                self._live.update(self._view(), refresh=True)
            return
        for alert in alerts:
            self._console.print(alert_line(alert))
        if scraped and self._scrapes % 4 == 0:
            self._console.print(" | ".join(f"{k}: {v}" for k, v in self._figures().items()))

    def _figures(self, final: bool = False) -> dict[str, str]:
        get = self.gauges.get
        pace = "" if final else f", {self.gauges.per_second:,.0f} a second"
        median, slow = (1000 * (self.gauges.latency_s(q) or 0) for q in (0.5, 0.99))
        caught, missed, false = (
            get("decisions", "all", v) or 0 for v in ("caught", "missed", "false")
        )
        figures = {
            "Transactions": f"{self.gauges.consumed:,}{pace}",
            "Alerts": f"{get('alerts_total') or 0:,.0f}",
            "Latency": f"median {median:.1f} ms, p99 {slow:.1f} ms",
            "Recall": "waiting for labels",
        }
        if (recall := get("recall_ratio", "all")) is not None:
            figures["Recall"] = (
                f"{recall:.0%} ({caught:.0f} of {caught + missed:.0f} labelled frauds)"
            )
        if (precision := get("precision_ratio", "all")) is not None:
            figures["Precision"] = f"{precision:.0%} ({false:.0f} false alerts)"
        return figures

    def _view(self) -> Group:
        figures = Table.grid(padding=(0, 2))
        for name, value in self._figures().items():
            figures.add_row(Text(name, "dim"), Text(value, "bold"))
        alerts = Table(box=None, expand=True, header_style="dim")
        alerts.add_column("Transaction", no_wrap=True)
        alerts.add_column("Score", justify="right", style="bold red")
        alerts.add_column("Why", no_wrap=True, ratio=1)
        for alert in reversed(self._alerts):
            why = " | ".join(reason.text for reason in alert.reasons[:2])
            cells = (str(alert.transaction_id), f"{alert.score:.1f}", why)
            alerts.add_row(*(Text(printable(cell)) for cell in cells))
        return Group(Panel(figures, title="oddwire"), Panel(alerts, title="Latest alerts"))
