"""Findings in plain words, which the terminal and the page share."""

from scipy.stats import binomtest

from oddwire.card_numbers import masked
from oddwire.wording import printable
from oddwire_training.report.card_precision import CARDS_PER_DAY
from oddwire_training.report.findings import BY_AMOUNT, ENSEMBLE, Findings
from oddwire_training.report.mahalanobis import FEWEST_ROWS, Check
from oddwire_training.report.overfitting import Learning

NAMES = {
    ENSEMBLE: "Ensemble",
    "gaussian": "Gaussian",
    "pca": "PCA",
    "isolation_forest": "Isolation forest",
    "network": "Network",
    "boosted_trees": "Boosted trees",
    "guard": "Guard",
    BY_AMOUNT: "Sorting by amount",
}
"""In the order in which they are shown."""

_BASES = {
    "test": "test rows, which the model never saw",
    "validation": "validation rows, scored out of fold",
    "evaluation": "rows",
}
_FEW_FRAUDS = 30


def from_data(text: str) -> str:
    """For text that may quote the data."""
    return printable(masked(text))


def percent(share: float | None) -> str:
    """With enough digits that a share just above none, or just below all, looks like neither."""
    if share is None:
        return "n/a"
    margin = round(min(share, 1 - share), 9)
    digits = next((d for d in range(4) if margin >= 0.995 * 10 ** -(d + 1)), 4) if margin > 0 else 0
    return f"{share:.{digits}%}"


def decimal(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.3f}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def verdict(findings: Findings) -> list[str]:
    """The headline, then the sentences that complete it."""
    outcome, rate = findings.outcome, findings.model.expected_alert_rate
    alerts = f"Expect about {count(round(rate * 100_000), 'alert')} per 100,000 transactions."
    if findings.basis == "evaluation":
        alerts = (
            f"{count(findings.alerts, 'alert')} in {count(findings.rows, 'transaction')}: "
            f"{percent(findings.alert_rate)}, where training expected {percent(rate)}."
        )
    if not outcome or not outcome.frauds:
        lack = "No row is labelled fraud" if outcome else "There are no labels"
        return [alerts, f"{lack}, so the share of fraud caught is unknown."]
    headline = f"Catches {percent(outcome.recall)} of fraud"
    if outcome.money_recall is not None:
        headline += f" by count, {percent(outcome.money_recall)} by money"
    caught = f"That is {outcome.caught:,} of {count(outcome.frauds, 'fraud')}"
    if outcome.precision is not None and findings.ranking:
        caught += f", and {percent(outcome.precision)} of alerts are right"
    return [f"{headline}.", f"{caught}.", alerts]


def basis(findings: Findings) -> str:
    text, outcome = f"{findings.rows:,} {_BASES[findings.basis]}", findings.outcome
    if outcome and (unknown := findings.rows - outcome.rows):
        text += f"; {unknown:,} have no label, and count only as alerts"
    if outcome and outcome.normal_weight != 1:
        text += (
            f"; each normal row counts {outcome.normal_weight:.2f} times, for the file's fraud rate"
        )
    return text


def facts(findings: Findings) -> list[tuple[str, str]]:
    """What was measured on what, and how the model came about."""
    model, about = findings.model, findings.model.about
    low, high = map(percent, about.alert_rate_interval)
    return [
        ("Measured on", basis(findings)),
        ("Learnt from", about.learnt_from),
        ("Threshold", f"{model.threshold:.2f}, for {about.threshold_rule}"),
        ("Expected alerts", f"{percent(model.expected_alert_rate)} (95% interval {low} to {high})"),
        *(("Left out", from_data(f"{name}: {why}")) for name, why in about.left_out.items()),
        *(("Note", from_data(note)) for note in about.notes),
    ]


def quality(findings: Findings) -> list[tuple[str, str]]:
    lines, outcome = [], findings.outcome
    if findings.ranking and findings.average_precision_interval and outcome:
        low, high = map(decimal, findings.average_precision_interval)
        text = f"{decimal(findings.ranking.average_precision)} (95% interval {low} to {high})"
        text += f"; no skill gives {decimal(outcome.fraud_rate)}"
        if by_amount := findings.rankings.get(BY_AMOUNT):
            text += f", sorting by amount {decimal(by_amount.average_precision)}"
        lines.append(("Average precision", text))
    if findings.card_precision is not None:
        lines.append((f"Card precision@{CARDS_PER_DAY}", decimal(findings.card_precision)))
    return lines


def warnings(findings: Findings) -> list[str]:
    found, outcome, interval = [], findings.outcome, findings.average_precision_interval
    if outcome and 0 < outcome.frauds < _FEW_FRAUDS:
        found.append(f"The figures rest on {count(outcome.frauds, 'fraud')}, so they are rough.")
    if outcome and interval and interval[0] <= 2 * outcome.fraud_rate < 1:
        found.append("The scores are not clearly better than chance. Try more telling features.")
    if findings.basis == "validation" and findings.ranking:
        found.append(
            "No fraud was kept back for a test. Whatever training chose, it chose on these "
            "validation rows, so the figures lean high."
        )
    if findings.basis == "test" and _alerts_unlike_expected(findings):
        found.append(
            f"{percent(findings.alert_rate)} of the test rows alert, where the other rows gave "
            f"{percent(findings.model.expected_alert_rate)}. Traffic or fraud has changed, so "
            "train on recent rows, and watch the live alert rate."
        )
    if findings.check and not findings.check.passed:
        found.append(f"{check_verdict(findings.check)} {_what_to_try(findings)}")
    if findings.learning and findings.learning.overfitted:
        found.append(
            f"{learning_verdict(findings.learning)} The figures come from rows that it had not "
            "seen, so they allow for this. More labelled frauds would narrow the gap."
        )
    return found


def check_verdict(check: Check | None) -> str:
    if not check:
        return f"Not run: it needs {FEWEST_ROWS} rows and a continuous number with few blanks."
    if check.passed:
        names = ", ".join(NAMES[name] for name, one in check.detectors.items() if one.passed)
        return f"Passed: flagged rows lie further out than they would in noise ({names})."
    return (
        "The data may hold no anomalies: flagged rows stand apart no more than they would in "
        "simulated noise with the same covariance."
    )


def learning_verdict(learning: Learning) -> str:
    epoch = learning.restored
    return (
        f"The network {'overfits' if learning.overfitted else 'shows no marked overfitting'}: "
        f"it recalls {percent(epoch.recall)} of frauds in training and "
        f"{percent(epoch.validation_recall)} in validation, with losses of "
        f"{decimal(epoch.loss)} and {decimal(epoch.validation_loss)}."
    )


def _alerts_unlike_expected(findings: Findings) -> bool:
    """By a factor of two, and by more than chance."""
    seen, expected = findings.alert_rate, findings.model.expected_alert_rate
    chance = binomtest(round(seen * findings.rows), findings.rows, expected).pvalue
    return not expected / 2 <= seen <= expected * 2 and chance < 0.001


def _what_to_try(findings: Findings) -> str:
    if findings.ranking:
        return (
            "This check ignores the labels, which are the better evidence. "
            "For fraud that they miss, try more features."
        )
    advice = "Try labels, or more features, such as the card and merchant."
    if findings.basis == "evaluation":
        return advice
    return f"{advice} If the data is known to be free of anomalies, --clean trims none as suspect."
