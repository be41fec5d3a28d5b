"""The report as one HTML file that asks nothing of the network."""

from pathlib import Path

from oddwire.files import replacing
from oddwire.wording import printable
from oddwire_training.report import wording
from oddwire_training.report.card_precision import CARDS_PER_DAY
from oddwire_training.report.findings import Findings


def write_page(findings: Findings, path: Path) -> None:
    # These are slow to import, and `evaluate` often writes no page.
    import jinja2

    from oddwire_training.report import charts

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("oddwire_training.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=wording.percent,
        decimal=wording.decimal,
        from_data=wording.from_data,
        printable=printable,
        thousands="{:,}".format,
    )
    environment.globals.update(charts=charts, wording=wording, cards_per_day=CARDS_PER_DAY)
    page = environment.get_template("page.html").render(findings=findings)
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8")
