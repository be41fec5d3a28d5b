"""Alerts joined to labels: one row for each transaction that has either."""

import numpy as np

from oddwire.arrays import Flags, Ints, Records, kernel
from oddwire.features.keys import BLANK
from oddwire.features.merchants import VERDICT
from oddwire.features.table import Table
from oddwire.service.ledger import ALERTED, FRAUD

ROW = np.dtype(
    [
        ("key", "<u8"),
        ("alert_time_s", "<f8"),
        ("time_s", "<f8"),
        ("known_s", "<f8"),
        ("amount", "<f8"),
        ("offset", "<i8"),
        ("label", "u1"),  # the latest, or 0
        ("alerted", "?"),
        ("ever_fraud", "?"),
    ]
)


class Book:
    def __init__(self) -> None:
        self._table = Table(ROW)

    @property
    def rows(self) -> Records:
        return self._table.rows

    def add(self, facts: Records, once_fraud: Flags) -> Records:
        """Take facts in, and return the verdicts among them that bear on merchant risk.

        `once_fraud` marks transactions that are known as fraud from elsewhere, such as training.
        """
        facts, once_fraud = facts[facts["key"] != BLANK], once_fraud[facts["key"] != BLANK]
        positions = self._table.positions(facts["key"])
        self._table.buffer["ever_fraud"][positions[once_fraud]] = True
        verdicts = np.zeros(2 * len(facts), VERDICT)
        return verdicts[: _join(self._table.buffer, positions, facts, verdicts)].copy()

    def forget_before(self, time_s: float) -> None:
        rows = self.rows
        given = np.where(rows["label"] > 0, rows["time_s"], np.nan)
        fallback = np.where(rows["alerted"], rows["alert_time_s"], rows["known_s"])
        old: Flags = np.where(np.isnan(given), fallback, given) < time_s
        del rows
        self._table.remove(old)


@kernel
def _join(rows: Records, positions: Ints, facts: Records, verdicts: Records) -> int:
    count = 0
    for i, position in enumerate(positions):
        row, fact = rows[position], facts[i]
        if fact["kind"] == ALERTED:
            row["alerted"], row["alert_time_s"] = True, fact["time_s"]
            continue
        fraud = fact["kind"] == FRAUD
        if fraud and not row["ever_fraud"] and row["label"]:
            # The reversal of this label may have come before it.
            verdicts[count]["key"], verdicts[count]["known_s"] = row["key"], row["known_s"]
            count += 1
        row["ever_fraud"] |= fraud
        if row["ever_fraud"]:
            verdict = verdicts[count]
            verdict["key"], verdict["merchant"] = row["key"], fact["merchant"]
            verdict["known_s"], verdict["fraud"] = fact["known_s"], fraud
            count += 1

        first = row["label"] == 0
        latest = first or (fact["known_s"], fact["offset"], fact["kind"]) > (
            row["known_s"],
            row["offset"],
            row["label"],
        )
        if latest:
            row["label"], row["known_s"] = fact["kind"], fact["known_s"]
            row["offset"] = fact["offset"]
        # A reversal often gives the id alone, so time and amount stay from any label with them.
        row["time_s"] = fact["time_s"] if first else np.fmin(row["time_s"], fact["time_s"])
        row["amount"] = fact["amount"] if first else np.fmax(row["amount"], fact["amount"])
    return count
