"""/metrics, /healthz and /readyz."""

import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, make_server

from prometheus_client import CollectorRegistry, ProcessCollector, make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer

from oddwire import logs
from oddwire.errors import InputError
from oddwire.service.exposition import Exposition
from oddwire.service.health import Health
from oddwire.service.metrics import Metrics


class _Quiet(WSGIRequestHandler):
    timeout = 10

    def log_message(self, format: str, *args: Any) -> None:
        pass


class _Server(ThreadingWSGIServer):
    def handle_error(self, request: Any, client_address: Any) -> None:
        logs.warning("http_request_failed")


class _Server6(_Server):
    address_family = socket.AF_INET6


@contextmanager
def serving(host: str, port: int, metrics: Metrics, health: Health) -> Iterator[int]:
    """Yields the port."""
    registry = CollectorRegistry()
    registry.register(Exposition(metrics, health))
    ProcessCollector(registry=registry)
    scrape = make_wsgi_app(registry)
    checks = {"/healthz": health.not_alive, "/readyz": health.not_ready}

    def route(request: dict[str, Any], respond: Any) -> Iterable[bytes]:
        path = request["PATH_INFO"]
        if path == "/metrics":
            return list(scrape(request, respond))
        problem = checks[path]() if path in checks else "try /metrics, /healthz or /readyz"
        failure = "503 Service Unavailable" if path in checks else "404 Not Found"
        respond(failure if problem else "200 OK", [("Content-Type", "text/plain")])
        return [f"{problem or 'ok'}\n".encode()]

    try:
        server = make_server(host, port, route, _Server6 if ":" in host else _Server, _Quiet)
    except OSError as error:
        raise InputError(
            f"Cannot serve metrics on {host}:{port}: {error.strerror}. "
            "Choose another --metrics-port, or 0 for any free one."
        ) from None
    threading.Thread(target=server.serve_forever, daemon=True).start()
    logs.info("serving_metrics", url=f"http://{host}:{server.server_port}/metrics")
    with server:
        try:
            yield server.server_port
        finally:
            server.shutdown()
