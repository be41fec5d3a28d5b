"""The few lines that `train` and `evaluate` print."""

from oddwire_training.report import wording
from oddwire_training.report.findings import Findings


def summary(findings: Findings) -> str:
    """Plain text, with no markup and no control characters but line ends."""
    lines = [*wording.quality(findings), *wording.facts(findings)]
    if not findings.check or findings.check.passed:
        lines.append(("Label-free check", wording.check_verdict(findings.check)))
    lines += [("Warning", warning) for warning in wording.warnings(findings)]
    width = max(len(name) for name, _ in lines)
    table = [f"{name:<{width}}  {text}" for name, text in lines]
    return "\n".join([*wording.verdict(findings), "", *table])
