"""How the alerts at one threshold compare with the labels."""

from dataclasses import dataclass

import numpy as np

from oddwire.arrays import Flags, Floats


@dataclass(frozen=True)
class Truth:
    """The rows whose label is known."""

    fraud: Flags
    amounts: Floats
    normal_weight: float = 1.0
    """How many normal rows each one stands for, where frauds were sampled more densely."""

    @property
    def has_both_classes(self) -> bool:
        return bool(self.fraud.any() and not self.fraud.all())


@dataclass(frozen=True)
class Outcome:
    """What one threshold does. Counts are of rows; ratios weigh them, and None is undefined."""

    caught: int
    missed: int
    false_alerts: int
    passed: int
    money_recall: float | None
    normal_weight: float

    @classmethod
    def of(cls, alerts: Flags, truth: Truth) -> "Outcome":
        hits, false = alerts[truth.fraud], alerts[~truth.fraud]
        # A fraudulent refund is a loss too, and must not cancel a payment.
        money = np.abs(np.nan_to_num(truth.amounts[truth.fraud]))
        caught, false_alerts = int(hits.sum()), int(false.sum())
        return cls(
            caught,
            len(hits) - caught,
            false_alerts,
            len(false) - false_alerts,
            _ratio(money[hits].sum(), money.sum()),
            truth.normal_weight,
        )

    @property
    def frauds(self) -> int:
        return self.caught + self.missed

    @property
    def rows(self) -> int:
        return self.frauds + self.false_alerts + self.passed

    @property
    def precision(self) -> float | None:
        return _ratio(self.caught, self.caught + self._false)

    @property
    def recall(self) -> float | None:
        return _ratio(self.caught, self.frauds)

    @property
    def f1(self) -> float | None:
        return _ratio(2 * self.caught, self.caught + self._false + self.frauds)

    @property
    def alert_rate(self) -> float:
        return (self.caught + self._false) / self._total

    @property
    def fraud_rate(self) -> float:
        """Also the average precision of scores that know nothing."""
        return self.frauds / self._total

    @property
    def accuracy(self) -> float:
        return 1 - (self.missed + self._false) / self._total

    @property
    def _false(self) -> float:
        return self.false_alerts * self.normal_weight

    @property
    def _total(self) -> float:
        return self.frauds + self._false + self.passed * self.normal_weight


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
