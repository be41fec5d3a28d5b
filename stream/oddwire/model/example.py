"""A message that a model accepts."""

from oddwire.features.schema import DEFAULT_ID
from oddwire.features.values import show_time
from oddwire.model.model import Model

_SPREAD_TIME = {2: ("2026-01-31", "12:00:00"), 3: (2026, 1, 31), 4: (2026, 1, 31, "12:00")}


def example_message(model: Model) -> dict[str, object]:
    """Made of usual values and invented names, so it holds nothing of anyone's."""
    schema, roles = model.schema, model.schema.roles
    moment = show_time(model.snapshot.end_s) if schema.has_history else "2026-01-31T12:00:00Z"
    message: dict[str, object] = {roles.id or DEFAULT_ID: "tx-1"}
    message |= zip(roles.time, _SPREAD_TIME.get(len(roles.time), (moment,)), strict=False)
    for role, name in (("card", roles.card), ("merchant", roles.merchant)):
        if name:
            message[name] = f"{role}-1"
    for name, usual in zip(schema.numbers, model.usual.tolist(), strict=False):
        message[name] = float(f"{usual:.4g}")
    for name, levels in zip(schema.categories, model.measurer.levels, strict=True):
        message[name] = next(filter(None, levels), "other")
    return message
