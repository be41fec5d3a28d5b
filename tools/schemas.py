"""`python -m tools.schemas` writes the JSON Schemas in docs/schemas."""

import json
from pathlib import Path

import msgspec

from oddwire.messages import Alert, Label

FOLDER = Path(__file__).parent.parent / "docs" / "schemas"


def schemas() -> dict[Path, str]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        FOLDER / f"{kind.__name__.lower()}.json": json.dumps(
            dialect | msgspec.json.schema(kind), indent=2
        )
        + "\n"
        for kind in (Alert, Label)
    }


if __name__ == "__main__":
    for path, text in schemas().items():
        path.write_text(text)
