"""Sending transactions and late labels to Kafka: from a file, the simulator, or the demo."""
