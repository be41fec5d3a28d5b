"""A model in words."""

import json
from collections.abc import Iterator

from oddwire.features.schema import DEFAULT_ID
from oddwire.model.about import Quality
from oddwire.model.ensemble import Member
from oddwire.model.example import example_message
from oddwire.model.model import Model


def describe(model: Model) -> str:
    about = model.about
    low, high = about.alert_rate_interval
    sections = {
        f"Model {model.version}": [
            f"Alerts from a score of {model.threshold:.3f}, chosen for {about.threshold_rule}.",
            f"Expect {model.expected_alert_rate:.3%} of rows to alert ({low:.3%} to {high:.3%}).",
        ],
        "Fields": list(_fields(model)),
        "Example message": [json.dumps(example_message(model))],
        "Detectors": [_member(model, member) for member in model.ensemble.members],
        "Training": [
            f"Learnt from {about.learnt_from}. Seed {about.seed}.",
            *_quality("Validation", about.validation),
            *_quality("Test", about.test),
            *(f"Left out: {name} {why}." for name, why in about.left_out.items()),
            *about.notes,
        ],
    }
    if fingerprint := model.measurer.key_fingerprint:
        sections["Card key"] = [f"Needs the key with the fingerprint {fingerprint}."]
    return "\n\n".join("\n  ".join([title, *lines]) for title, lines in sections.items())


def _fields(model: Model) -> Iterator[str]:
    schema, roles = model.schema, model.schema.roles
    kinds = {roles.id or DEFAULT_ID: "id; labels need it", **dict.fromkeys(roles.time, "time")}
    kinds |= {
        name: role for role, name in (("card", roles.card), ("merchant", roles.merchant)) if name
    }
    kinds |= {name: "amount" if name == roles.amount else "number" for name in schema.numbers}
    kinds |= dict.fromkeys(schema.categories, "category")
    width, required = max(map(len, kinds)), set(schema.required)
    for name, kind in kinds.items():
        yield f"{name:<{width}}  {'required' if name in required else 'optional'}  {kind}"


def _member(model: Model, member: Member) -> str:
    detector = member.detector
    columns = detector.trees.columns if hasattr(detector, "trees") else detector.columns
    used = dict.fromkeys(model.sources[model.encoder.features[c].source].name for c in columns)
    inputs = ", ".join(used) if len(used) <= 12 else f"{len(used)} measurements"
    weight = f"weight {member.weight:.2f}" if member.weight else "alerts by itself"
    return f"{member.name}: {model.about.members[member.name]}; {weight}; on {inputs}"


def _quality(name: str, quality: Quality | None) -> Iterator[str]:
    if quality:
        precision = (
            "no alerts" if quality.precision is None else f"precision {quality.precision:.1%}"
        )
        yield (
            f"{name}: average precision {quality.average_precision:.3f}, recall "
            f"{quality.recall:.1%}, {precision} ({quality.frauds:,} frauds)."
        )
