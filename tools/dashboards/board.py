"""What a dashboard says, apart from how Grafana spells it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Panel:
    """A graph over time or, with `now`, the current values as large numbers."""

    title: str
    description: str
    unit: str
    queries: dict[str, str]  # by legend
    width: int = 8  # of 24
    now: bool = False
    warn_above: float | None = None


@dataclass(frozen=True)
class Board:
    name: str
    description: str
    rows: dict[str, list[Panel]]


def series(metric: str, *matchers: str) -> str:
    """The metric, for the job and instances chosen at the top of the dashboard."""
    return metric + "{" + ", ".join(('job=~"$job"', 'instance=~"$instance"', *matchers)) + "}"


def rate(counter: str, *matchers: str, by: str = "") -> str:
    """Events per second, added up over replicas."""
    total = f"sum by ({by}) " if by else "sum"
    return f"{total}(rate({series(counter, *matchers)}[$__rate_interval]))"


def quantiles(histogram: str, *shares: float) -> dict[str, str]:
    buckets = rate(f"{histogram}_bucket", by="le")
    return {f"p{share * 100:g}": f"histogram_quantile({share}, {buckets})" for share in shares}
