"""How a model was trained and how it did, for people to read."""

import msgspec


class Quality(msgspec.Struct, frozen=True, kw_only=True):
    rows: int
    frauds: int
    average_precision: float
    precision: float | None
    recall: float


class About(msgspec.Struct, frozen=True, kw_only=True):
    learnt_from: str
    threshold_rule: str
    seed: int
    alert_rate_interval: tuple[float, float]
    """The 95% interval of the expected alert rate."""
    members: dict[str, str]
    """Each member's form and features, in words."""
    left_out: dict[str, str] = {}
    """Columns that are not features, and why."""
    notes: tuple[str, ...] = ()
    validation: Quality | None = None
    test: Quality | None = None
