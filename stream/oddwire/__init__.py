"""Streaming anomaly detection for payments."""
