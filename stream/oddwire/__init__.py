"""Streaming anomaly detection for payments.

model = oddwire.load("model.oddwire")
model.score([{"amount": 12.5}]).alert
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from oddwire.errors import InputError, OddwireError

if TYPE_CHECKING:
    from oddwire.model.model import Model, Scores, load
    from oddwire.model.session import Session
    from oddwire_training.api import train

__all__ = ["InputError", "Model", "OddwireError", "Scores", "Session", "load", "train"]

# Loaded on first use: Numba takes a moment, and only training may import scikit-learn.
_HOMES = {
    "Model": "oddwire.model.model",
    "Scores": "oddwire.model.model",
    "load": "oddwire.model.model",
    "Session": "oddwire.model.session",
    "train": "oddwire_training.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'oddwire' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
