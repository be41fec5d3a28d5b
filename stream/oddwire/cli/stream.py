"""The commands that talk to Kafka."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from oddwire.cli.flags import GUESSED, PLAIN, Columns, Config, Reading
from oddwire.cli.terminal import say, show, steps
from oddwire.durations import seconds_in
from oddwire.errors import InputError
from oddwire.settings import Connection, Settings, Topics

ConnectionFlags = Annotated[Connection, Parameter(name="*", group="Kafka")]
TopicFlags = Annotated[Topics, Parameter(name="*", group="Topics")]

_USUAL_TOPICS = Topics()


def demo(*, seconds: float = 60, data: Path | None = None) -> None:
    """See it work: simulated payments through a built-in broker. Needs nothing else.

    ```
    oddwire demo --seconds 20
    ```

    Parameters
    ----------
    seconds
        How long the traffic runs.
    data
        Your own file instead: learn from its first 70% and play the rest.
    """
    if not seconds > 0:
        raise InputError("--seconds must be above 0.")
    from oddwire_training.traffic.demo import run_demo

    run_demo(seconds, data, steps())


def run(
    model: Path, /, *, settings: Annotated[Settings, Parameter(name="*")], config: Config = None
) -> None:
    """Score a topic, publish alerts and serve metrics, until SIGTERM or Ctrl-C.

    ```
    oddwire run model.oddwire --brokers 127.0.0.1:9092
    oddwire run model.oddwire --config oddwire.toml
    ```

    Parameters
    ----------
    model
        The model file. Replace it to change models without stopping.
    """
    from oddwire import logs
    from oddwire.service.startup import serve

    logs.configure()
    serve(model, settings)


def replay(
    data: Path,
    /,
    *,
    connection: ConnectionFlags,
    rate: float | None = None,
    label_delay: str = "7d",
    send: Literal["all", "transactions", "labels"] = "all",
    fraud_labels_only: bool = False,
    topics: TopicFlags = _USUAL_TOPICS,
    columns: Columns = GUESSED,
    reading: Reading = PLAIN,
    config: Config = None,
) -> None:
    """Send a file to Kafka in time order: ids added, keyed by card, labels late.

    ```
    oddwire replay march.csv --brokers 127.0.0.1:9092 --rate 1000
    ```

    Parameters
    ----------
    data
        The transactions.
    rate
        Transactions a second. Default: as fast as they go.
    label_delay
        How much later, in the file's own time, each label is sent. The last ones go at the end.
    send
        Which part to send.
    fraud_labels_only
        Send no "not fraud" labels, like a feed of chargebacks.
    """
    from oddwire import logs
    from oddwire.kafka.cluster import Cluster
    from oddwire_training.roles import describe_roles
    from oddwire_training.traffic.encoding import Plan
    from oddwire_training.traffic.sender import Sender
    from oddwire_training.traffic.sources import from_file

    logs.configure(clients=False)
    delay_s = seconds_in(label_delay, "--label-delay")
    roles, chunks = from_file(data, reading.options, columns.roles, tuple(columns.ignore))
    plan = Plan(
        roles=roles,
        rate=rate,
        label_delay_s=delay_s,
        parts=send,
        fraud_labels_only=fraud_labels_only,
    )
    say(f"Columns: {describe_roles(roles)}")
    sender = Sender(Cluster(connection, "librdkafka"), topics, plan)
    sender.send(chunks)
    sender.finish()
    show(f"Sent {sender.transactions:,} transactions and {sender.labels:,} labels.")


def alerts(
    *,
    connection: ConnectionFlags,
    json: bool = False,
    new: bool = False,
    follow: Annotated[bool, Parameter(negative="--no-follow")] = True,
    topics: TopicFlags = _USUAL_TOPICS,
    config: Config = None,
) -> None:
    """Print the alerts so far, and follow the topic until Ctrl-C.

    ```
    oddwire alerts --brokers 127.0.0.1:9092 --json
    ```

    Parameters
    ----------
    json
        One JSON object a line.
    new
        Only those that arrive from now on.
    follow
        Wait for more at the end of the topic.
    """
    import signal

    from oddwire import logs
    from oddwire.kafka.cluster import Cluster
    from oddwire.kafka.following import follow_alerts
    from oddwire.wording import alert_line, json_line

    logs.configure(clients=False)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        cluster = Cluster(connection)
        for some in follow_alerts(cluster, topics.alerts_topic, from_start=not new, follow=follow):
            if some:
                show("\n".join(map(json_line if json else alert_line, some)))


def simulate(
    *,
    out: Path | None = None,
    cards: int = 2000,
    days: float = 60,
    seed: int = 0,
    rate: float = 200,
    label_delay: str = "1d",
    connection: Annotated[Connection | None, Parameter(name="*", group="Kafka")] = None,
    topics: TopicFlags = _USUAL_TOPICS,
    config: Config = None,
) -> None:
    """Make up payments with fraud among them: a history to train on, or the traffic after it.

    ```
    oddwire simulate --out history.parquet
    oddwire simulate --brokers 127.0.0.1:9092 --rate 200
    ```

    Parameters
    ----------
    out
        Write the history to this .csv or .parquet file.
    cards
        How many cards, at about two payments a day each.
    days
        How long the history is. Traffic starts where it ends.
    seed
        The same seed gives the same cards and merchants.
    rate
        Transactions a second of traffic.
    label_delay
        How much later, in simulated time, each label is sent.
    """
    if not (0 < cards <= 5_000_000 and 0 < days <= 3650 and cards * days <= 5e7 and seed >= 0):
        raise InputError("--cards and --days must be above 0, their product at most 50,000,000.")
    from oddwire_training.simulate import simulate as make
    from oddwire_training.tables import write_chunks

    if out:
        history = make(cards=cards, days=days, seed=seed)
        write_chunks(out, [history])
        show(f"Wrote {history.height:,} payments to {out}.")
    elif connection:
        from oddwire_training.traffic.simulated import send_forever

        delay_s = seconds_in(label_delay, "--label-delay")
        say(f"Sending {rate:g} payments a second, until Ctrl-C.")
        send_forever(connection, topics, (cards, days, seed), rate, delay_s)
    else:
        raise InputError("Give --out for a file, or --brokers for traffic.")


def warm() -> None:
    """Compile the scorer now, such as when building an image, so that `run` starts quickly.

    ```
    oddwire warm
    ```
    """
    from oddwire_training.warming import compile_kernels

    compile_kernels()
    say("The scorer is compiled.")
