"""The dashboard for whoever is on call: is it keeping up?"""

from tools.dashboards.board import Board, Panel, quantiles, rate, series

_NOW = [
    Panel(
        "Replicas",
        "Replicas that answer Prometheus, and those of them that are ready to score.",
        "none",
        {"up": f"sum({series('up')})", "ready": f"sum({series('oddwire_ready')})"},
        now=True,
    ),
    Panel(
        "Replicas by model version",
        "Two versions appear during a swap, or when a replica has refused the new file.",
        "none",
        {"{{version}}": f"count by (version) ({series('oddwire_model_info')})"},
        now=True,
    ),
    Panel(
        "Backlog",
        "Records waiting in the partitions that some replica owns.",
        "short",
        {"records": f"sum(max by (partition) ({series('oddwire_lag_records')}))"},
        now=True,
    ),
]

_FLOW = [
    Panel(
        "Throughput",
        "Transactions consumed per second. Skipped ones are tombstones.",
        "ops",
        {"{{outcome}}": rate("oddwire_transactions_total", by="outcome")},
    ),
    Panel(
        "Latency",
        "From a record's Kafka timestamp until its decision is final; "
        "for an alert, until the broker has acknowledged it.",
        "s",
        quantiles("oddwire_latency_seconds", 0.5, 0.9, 0.99),
        warn_above=1,
    ),
    Panel(
        "Scoring time",
        "The part of the latency that is spent inside the process.",
        "s",
        quantiles("oddwire_scoring_seconds", 0.5, 0.9, 0.99),
    ),
    Panel(
        "Lag by partition",
        "Records not yet read. One partition that rises alone is stuck or overloaded.",
        "short",
        {"{{partition}}": f"max by (partition) ({series('oddwire_lag_records')})"},
    ),
    Panel(
        "Dead letters",
        "Messages per second that could not be used, by topic and cause.",
        "ops",
        {"{{source}}: {{cause}}": rate("oddwire_dead_letters_total", by="source, cause")},
    ),
    Panel(
        "Expired before reading",
        "Records per second that Kafka's retention removed first. They were never scored.",
        "ops",
        {"expired": rate("oddwire_expired_records_total")},
    ),
]

_REPLICAS = [
    Panel(
        "CPU",
        "Processor time by replica, where 100% is one core.",
        "percentunit",
        {"{{instance}}": rate("process_cpu_seconds_total", by="instance")},
    ),
    Panel(
        "Memory",
        "Resident memory by replica. It grows with cards, alerts and labels.",
        "bytes",
        {"{{instance}}": series("process_resident_memory_bytes")},
    ),
    Panel(
        "Cards",
        "Cards whose history each replica holds.",
        "short",
        {"{{instance}}": series("oddwire_cards")},
    ),
    Panel(
        "Rebalances per minute",
        "Expected when replicas start or stop. At other times, a replica keeps leaving the group.",
        "short",
        {"{{instance}}": f"60 * {rate('oddwire_rebalances_total', by='instance')}"},
    ),
    Panel(
        "Restoring partitions",
        "Partitions whose card history is being read back. They are not scored meanwhile.",
        "none",
        {"{{instance}}": series("oddwire_restoring_partitions")},
    ),
    Panel(
        "Model reloads per minute",
        "Replaced model files that were swapped in or refused. After a refusal the old one serves.",
        "short",
        {"{{outcome}}": f"60 * {rate('oddwire_model_reloads_total', by='outcome')}"},
    ),
]

OPERATIONS = Board(
    "operations",
    "Whether the detector is running, keeping up and losing nothing.",
    {"Now": _NOW, "Flow": _FLOW, "Replicas": _REPLICAS},
)
