"""How well a model does, for the terminal, for scripts and as one HTML page."""

from oddwire_training.report.card_precision import card_precision_at
from oddwire_training.report.findings import Findings
from oddwire_training.report.gathering import of_evaluation, of_training
from oddwire_training.report.json_output import as_json
from oddwire_training.report.page import write_page
from oddwire_training.report.terminal import summary

__all__ = [
    "Findings",
    "as_json",
    "card_precision_at",
    "of_evaluation",
    "of_training",
    "summary",
    "write_page",
]
