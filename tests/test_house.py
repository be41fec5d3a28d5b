"""The direction of imports, and the manual against the code."""

import ast
import dataclasses
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from oddwire.service.exposition import Exposition
from oddwire.service.health import Health
from oddwire.service.metrics import Metrics
from oddwire.settings import Connection, Settings, Topics
from tests.support.stage import ODDWIRE, Replica, oddwire, until
from tools.schemas import schemas

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
LAYERS = ["detectors", "features", "frames", "model", "kafka", "service", "training", "cli"]
ONLY_IN = {
    **dict.fromkeys(("kafka", "confluent_kafka"), ("kafka",)),
    **dict.fromkeys(("sklearn", "scipy", "tensorflow", "keras", "matplotlib"), ("training",)),
    "polars": ("frames", "training"),
}


def layer_of(module):
    """None for the small modules at the top of the package, which every layer may use."""
    package, layer, *_ = (*module.split("."), None)
    return "training" if package == "oddwire_training" else layer if layer in LAYERS else None


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_imports_point_one_way():
    rank, wrong = {None: -1} | {layer: i for i, layer in enumerate(LAYERS)}, []
    entry_points = ("oddwire.__init__", "oddwire.__main__")
    paths = [*ROOT.glob("stream/**/*.py"), *ROOT.glob("training/**/*.py")]
    for path in paths:
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts[1:])
        for name in imports(path) if module not in entry_points else ():
            package, layer = name.split(".")[0], layer_of(module)
            upwards = package.startswith("oddwire") and rank[layer_of(name)] > rank[layer]
            if upwards or layer not in ONLY_IN.get(package, (layer,)):
                wrong.append(f"{module} imports {name}")
    assert len(paths) > 100
    assert wrong == []


def test_the_settings_page_lists_every_setting_with_its_default():
    listed = dict(
        re.findall(
            r"^\| `--([\w-]+)` \| ?`?(.*?)`? ?\|",
            (ROOT / "docs/settings.md").read_text(),
            re.MULTILINE,
        )
    )
    fields = [f for kind in (Connection, Topics, Settings) for f in dataclasses.fields(kind)]
    actual = {
        field.name.replace("_", "-"): str(field.default)
        if type(field.default) in (str, int)
        else ""
        for field in fields
        if field.name not in ("connection", "topics")
    }
    assert listed == actual | {"config": "", "client": "kafka-python"}


def test_the_metrics_page_lists_every_series(plain_model):
    families = Exposition(Metrics(plain_model), Health(1)).collect()
    actual = {family.name + "_total" * (family.type == "counter") for family in families}
    assert (
        set(re.findall(r"^\| `(oddwire_\w+)", (ROOT / "docs/metrics.md").read_text(), re.MULTILINE))
        == actual
    )


def test_the_schemas_are_current_and_accept_the_examples():
    for (path, text), example in zip(
        schemas().items(), blocks("docs/messages.md", "json"), strict=True
    ):
        assert path.read_text() == text, "run `python -m tools.schemas`"
        jsonschema.validate(json.loads(example), json.loads(text))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_the_quick_start_and_the_python_example_run(real_stage, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {
        "TOPIC": real_stage.input,
        "ALERTS_TOPIC": real_stage.alerts_topic,
        "GROUP": real_stage.group,
    }
    for name, value in (
        names | {"LABELS_TOPIC": real_stage.labels_topic, "METRICS_PORT": "0"}
    ).items():
        monkeypatch.setenv(f"ODDWIRE_{name}", value)
    script = blocks("README.md", "sh")[1].replace("127.0.0.1:9092", real_stage.brokers)
    *steps, last = (shlex.split(line, comments=True)[1:] for line in script.splitlines())

    for i, step in enumerate(steps):
        if step[-1] == "&":
            real_stage.replicas.append(Replica([*ODDWIRE, *step[:-1]], tmp_path / f"{i}.log"))
        else:
            oddwire(*step)
    with (
        (tmp_path / "out").open("w") as out,
        subprocess.Popen([*ODDWIRE, *last], stdout=out) as alerts,
    ):
        until(lambda: "ALERT" in (tmp_path / "out").read_text() or alerts.poll() is not None)
        alerts.terminate()
    assert alerts.returncode == 0

    subprocess.run([sys.executable, "-c", *blocks("docs/your-data.md", "python")], check=True)
    assert (tmp_path / "python.oddwire").exists()
