"""The Grafana dashboards, as code. `make dashboards` writes them as JSON."""

import json
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from tools.dashboards.detection import DETECTION
from tools.dashboards.grafana import build
from tools.dashboards.operations import OPERATIONS

FOLDER = Path(__file__).resolve().parents[2] / "deploy" / "grafana" / "dashboards"
BOARDS = (DETECTION, OPERATIONS)


def files() -> dict[str, str]:
    """Each dashboard's JSON, by file name."""
    return {
        f"{board.name}.json": json.dumps(build(board), cls=JSONEncoder, indent=2) + "\n"
        for board in BOARDS
    }


def queries() -> list[tuple[str, str]]:
    """(panel title, PromQL), with `$job`, `$instance` and `$__rate_interval` left in."""
    panels = (panel for board in BOARDS for row in board.rows.values() for panel in row)
    return [(panel.title, query) for panel in panels for query in panel.queries.values()]
