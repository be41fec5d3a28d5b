"""The commands that work on files."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from oddwire.cli.flags import GUESSED, PLAIN, Columns, Reading, require_apart
from oddwire.cli.terminal import say, show, steps
from oddwire.durations import seconds_in
from oddwire.files import require_writable

if TYPE_CHECKING:
    from oddwire.features.schema import Roles

_WORTH_NAMING = ("label", "time", "amount", "card", "merchant")


def train(
    data: Path,
    /,
    *,
    out: Path,
    report: Path | None = None,
    split: Literal["time", "random"] | None = None,
    test_share: float = 0.2,
    alert_rate: float | None = None,
    label_delay: str = "7d",
    supervised: Annotated[bool, Parameter(negative="--no-supervised")] = True,
    clean: bool = False,
    seed: int = 0,
    columns: Columns = GUESSED,
    reading: Reading = PLAIN,
) -> None:
    """Train a model on past transactions, with or without labels, and write a report.

    ```
    oddwire train payments.csv --out model.oddwire
    oddwire train payments.csv --out model.oddwire --card account --alert-rate 0.005
    ```

    Parameters
    ----------
    data
        CSV, TSV, JSON Lines (each also gzipped) or Parquet.
    out
        The model file to write.
    report
        The HTML report. Default: beside the model.
    split
        How rows are kept back. Default: by time where there is a time.
    test_share
        The share of rows kept back for the test. 0 learns from all.
    alert_rate
        The share of normal rows to alert on. Default: the best F1, or 0.001 without labels.
    label_delay
        How long after a transaction its label is known.
    supervised
        With enough labels, add boosted trees and a network to the three detectors.
    clean
        The rows taken as normal hold no anomalies, so trim none as suspect.
    seed
        The same seed gives the same model.
    """
    report = report or out.with_suffix(".html")
    require_apart(data, out, report)
    require_writable(out)
    require_writable(report)
    progress = steps()
    progress(f"Reading {data}")
    from oddwire.features.keys import secret_place
    from oddwire_training.options import TrainOptions
    from oddwire_training.report import of_training, summary, write_page
    from oddwire_training.tables import read_table
    from oddwire_training.training import train_frame

    options = TrainOptions(
        roles=columns.roles,
        ignore=tuple(columns.ignore),
        split=split,
        test_share=test_share,
        alert_rate=alert_rate,
        label_delay_s=seconds_in(label_delay, "--label-delay"),
        supervised=supervised,
        clean=clean,
        seed=seed,
    )
    frame = read_table(data, reading.options, text=options.kept_as_text)
    trained = train_frame(frame, options, progress, _show_roles)
    del frame
    trained.model.save(out)
    progress("Writing the report")
    findings = of_training(trained)
    write_page(findings, report)
    show(f"\n{summary(findings)}\n\nModel:  {out}\nReport: {report}")
    if trained.model.measurer.key_fingerprint:
        show(f"Card key: {secret_place()}. Keep it secret; the model does not run without it.")


def _show_roles(roles: "Roles") -> None:
    from oddwire_training.roles import describe_roles

    show(f"Columns: {describe_roles(roles)}")
    if unfilled := [f"--{role}" for role in _WORTH_NAMING if not getattr(roles, role)]:
        show(f"Not found; name them if the file has them: {', '.join(unfilled)}")


def evaluate(
    model: Path,
    data: Path,
    /,
    *,
    report: Path | None = None,
    json: bool = False,
    label: str | None = None,
    label_delay: str | None = None,
    reading: Reading = PLAIN,
) -> None:
    """Measure a saved model on new data.

    ```
    oddwire evaluate model.oddwire march.csv --report march.html
    ```

    Parameters
    ----------
    model
        The model file.
    data
        The transactions, with their labels if there are any.
    report
        Also write an HTML report here.
    json
        Print the figures as JSON.
    label
        The label column, if it is not the one of training or a usual name.
    label_delay
        How long after a transaction its label is known. Default: as in training.
    """
    require_apart(model, data, report)
    from oddwire_training.report import as_json, of_evaluation, summary, write_page
    from oddwire_training.scoring import for_file, read_for

    loaded = for_file(model, label_delay)
    loaded, frame = read_for(loaded, data, reading.options, label)
    findings = of_evaluation(loaded, frame, say)
    if report:
        write_page(findings, report)
        say(f"Report: {report}")
    show(as_json(findings) if json else summary(findings))


def score(
    model: Path,
    data: Path,
    /,
    *,
    out: Path,
    label_delay: str | None = None,
    reading: Reading = PLAIN,
) -> None:
    """Score a file: one row out for each row in, in the same order.

    ```
    oddwire score model.oddwire march.csv --out scores.csv
    ```

    Parameters
    ----------
    model
        The model file.
    data
        The transactions. They may be larger than memory.
    out
        A .csv or .parquet file.
    label_delay
        How long after a transaction its label, if any, is known. Default: as in training.
    """
    require_apart(model, data, out)
    from oddwire_training.scoring import for_file, write_scores

    rows, alerts = write_scores(for_file(model, label_delay), data, out, reading.options, say)
    say(f"Scored {rows:,} transactions, of which {alerts:,} alert: {out}")


def inspect(model: Path, /) -> None:
    """Show the fields a model needs, an example message, its threshold, and how it did.

    ```
    oddwire inspect model.oddwire
    ```

    Parameters
    ----------
    model
        The model file.
    """
    from oddwire.cli.description import describe
    from oddwire.model.model import load

    show(describe(load(model)))
