"""Act on each alert once: `python subscriber.py BROKERS [TOPIC] [GROUP]`.

oddwire delivers at least once, so after a crash an alert may come again. It then has the same
`alert_id`. The ids are kept on disk, because a repeat may also come after this program restarts.
"""

import json
import signal
import sqlite3
import sys
import threading

from confluent_kafka import Consumer


def handle(alert: dict) -> None:
    """Open a case, block a card, page someone."""
    why = "; ".join(reason["text"] for reason in alert["reasons"])
    print(alert["transaction_id"], f"{alert['score']:.1f}", ascii(why), flush=True)


def main(brokers: str, topic: str = "alerts", group: str = "example-subscriber") -> None:
    seen = sqlite3.connect("seen-alerts.sqlite")
    seen.execute("CREATE TABLE IF NOT EXISTS seen (alert_id TEXT PRIMARY KEY)")
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())

    settings = {"auto.offset.reset": "earliest", "enable.auto.offset.store": False}
    consumer = Consumer({"bootstrap.servers": brokers, "group.id": group, **settings})
    consumer.subscribe([topic])
    while not stop.is_set():
        message = consumer.poll(0.5)
        if message is None or message.error():
            continue
        alert = json.loads(message.value())
        with seen:  # if `handle` fails, the id is not kept and the alert comes again
            if seen.execute("INSERT OR IGNORE INTO seen VALUES (?)", [alert["alert_id"]]).rowcount:
                handle(alert)
        consumer.store_offsets(message)
    consumer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
