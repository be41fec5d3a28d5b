import json
import re
from itertools import combinations

import pytest

from tools.dashboards import FOLDER, files, queries

BOARDS = {name: json.loads(text) for name, text in files().items()}
GROUP_WIDE = re.compile(r"oddwire_(\w*recall|precision|decisions|label_maturity|label_delay)")
every_board = pytest.mark.parametrize("board", BOARDS.values(), ids=BOARDS)


def panels(board):
    return [panel for panel in board["panels"] if panel["type"] != "row"]


def test_committed_json_is_current():
    committed = {path.name: path.read_text() for path in FOLDER.iterdir()}
    assert committed == files(), "run `make dashboards`"


def test_queries_lists_what_the_dashboards_ask():
    shown = [panel for board in BOARDS.values() for panel in panels(board)]
    assert queries() == [(p["title"], target["expr"]) for p in shown for target in p["targets"]]


@every_board
def test_variables(board):
    variables = [(variable["name"], variable["type"]) for variable in board["templating"]["list"]]
    assert variables == [("datasource", "datasource"), ("job", "query"), ("instance", "query")]


@every_board
def test_panels_are_explained_and_use_the_chosen_source(board):
    for panel in panels(board):
        assert panel["description"], panel["title"]
        assert panel["fieldConfig"]["defaults"]["unit"], panel["title"]
        assert panel["datasource"]["uid"] == "${datasource}", panel["title"]


@every_board
def test_panels_fit_and_do_not_overlap(board):
    places = [panel["gridPos"] for panel in board["panels"]]
    assert max(place["x"] + place["w"] for place in places) == 24
    for a, b in combinations(places, 2):
        assert b["x"] >= a["x"] + a["w"] or b["y"] >= a["y"] + a["h"]


def test_every_series_is_filtered_by_job_and_instance():
    for title, query in queries():
        matchers = re.findall(r"\b(?:oddwire_\w+|process_\w+|up)\b(\{.*?\})?", query)
        assert matchers, title
        assert all('job=~"$job", instance=~"$instance"' in each for each in matchers), title


def test_counters_and_nothing_else_are_inside_rate():
    for title, query in queries():
        rated = re.findall(r"rate\((\w+)\{.*?\}\[\$__rate_interval\]\)", query)
        assert rated == re.findall(r"\w+_(?:total|bucket|count|sum)\b", query), title


def test_figures_that_every_replica_repeats_are_never_summed():
    shared = [query for _, query in queries() if GROUP_WIDE.search(query)]
    assert shared
    assert [query for query in shared if not query.startswith("max by") or "sum" in query] == []
