"""A real, single-node Apache Kafka broker on loopback, without Docker.

`python -m tools.kafka_broker` runs one in the foreground.
"""

import argparse
import contextlib
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from tools import kafka_security
from tools.kafka_java import java, missing_tools, run

__all__ = ["Broker", "missing_tools"]

_HOST = "127.0.0.1"
_CLUSTER_ID = "b2Rkd2lyZS1sb29wYmFjaw"
_START_SECONDS = 120
_STOP_SECONDS = 30
_PLAIN_LISTENERS = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT"}
_SECURE_LISTENERS = {"TLS": "SSL", "MTLS": "SSL", "SASL": "SASL_SSL"}
_PROPERTIES = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "num.partitions": 4,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 500,
    "offsets.topic.num.partitions": 2,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 2,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "share.coordinator.state.topic.replication.factor": 1,
    "share.coordinator.state.topic.min.isr": 1,
    "log.cleaner.dedupe.buffer.size": 16 * 2**20,
    # A killed broker cannot register again until its old session has run out.
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 5000,
}


class Broker:
    """Starting again after `stop` or `kill` keeps the ports and the data.

    `secure` adds listeners for TLS, mutual TLS and SASL over TLS (PLAIN and both SCRAMs).
    `properties` override the broker's settings. Without a `folder`, data lasts until the end of
    the `with` block.
    """

    username = kafka_security.USERNAME
    powerless_username = kafka_security.POWERLESS_USERNAME
    password = kafka_security.PASSWORD

    def __init__(
        self,
        folder: Path | None = None,
        *,
        port: int = 0,
        secure: bool = False,
        properties: Mapping[str, object] | None = None,
    ) -> None:
        self._cleanup = contextlib.ExitStack()
        self.folder = Path(
            folder or self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="kafka-"))
        ).resolve()
        self.secure = secure
        self.properties = dict(properties or {})
        self.log_file = self.folder / "broker.log"
        self.ca_file = self.folder / "ca.pem"
        self.other_ca_file = self.folder / "other-ca.pem"
        self.client_cert_file = self.folder / "client.pem"
        self.client_key_file = self.folder / "client.key"
        self._listeners = _PLAIN_LISTENERS | (_SECURE_LISTENERS if secure else {})
        self._addresses = dict(zip(self._listeners, _free_addresses(self._listeners), strict=True))
        if port:
            self._addresses["PLAINTEXT"] = f"{_HOST}:{port}"
        self._running: tuple[subprocess.Popen[bytes], subprocess.Popen[bytes]] | None = None

    @property
    def address(self) -> str:
        return self._addresses["PLAINTEXT"]

    @property
    def tls_address(self) -> str:
        return self._addresses["TLS"]

    @property
    def mtls_address(self) -> str:
        return self._addresses["MTLS"]

    @property
    def sasl_address(self) -> str:
        return self._addresses["SASL"]

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._cleanup:
            self.stop()

    def start(self) -> None:
        """Return once the broker serves clients. Does nothing if it has been started."""
        if self._running:
            return
        settings = self._prepare()
        with self.log_file.open("w") as log:
            jvm = subprocess.Popen(java("kafka.Kafka", settings), stdout=log, stderr=log)
        # The pipe closes when this process dies, however it dies, and then the JVM goes too.
        guard = subprocess.Popen(["sh", "-c", f"read _; kill -9 {jvm.pid}"], stdin=subprocess.PIPE)
        self._running = jvm, guard
        deadline = time.monotonic() + _START_SECONDS
        while "Kafka Server started" not in self.log_file.read_text():
            if jvm.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"Kafka did not start:\n{self.log_file.read_text()[-4000:]}")
            time.sleep(0.05)

    def wait(self, seconds: float | None = None) -> None:
        """Block until the broker exits, or for at most `seconds`."""
        if self._running:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._running[0].wait(seconds)

    def stop(self) -> None:
        """Shut down in good order."""
        if self._running:
            self._running[0].terminate()
            self.wait(_STOP_SECONDS)
            self.kill()

    def kill(self) -> None:
        """Crash, as with kill -9."""
        for process in reversed(self._running or ()):
            with process:
                process.kill()
        self._running = None

    def _prepare(self) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        settings = self.folder / "server.properties"
        settings.write_text("".join(f"{key}={value}\n" for key, value in self._settings().items()))
        if self.secure and not self.ca_file.exists():
            kafka_security.write_certificates(self.folder)
        if not (self.folder / "data" / "meta.properties").exists():
            users = kafka_security.scram_arguments() if self.secure else []
            run(
                java("kafka.tools.StorageTool", "format", "-t", _CLUSTER_ID, "-c", settings, *users)
            )
        return settings

    def _settings(self) -> dict[str, object]:
        return {
            **_PROPERTIES,
            "log.dirs": self.folder / "data",
            "listeners": ",".join(f"{name}://{at}" for name, at in self._addresses.items()),
            "listener.security.protocol.map": ",".join(map(":".join, self._listeners.items())),
            "controller.quorum.voters": f"1@{self._addresses['CONTROLLER']}",
            **(kafka_security.secure_properties(self.folder) if self.secure else {}),
            **self.properties,
        }


def _free_addresses(listeners: Mapping[str, str]) -> list[str]:
    # All are held open together, or the system might offer one port twice.
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server((_HOST, 0))) for _ in listeners]
        return [f"{_HOST}:{server.getsockname()[1]}" for server in held]


def main() -> None:
    parser = argparse.ArgumentParser(description="Run Apache Kafka on loopback until Ctrl-C.")
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--data", type=Path, help="keep topics in this folder between runs")
    options = parser.parse_args()
    if missing := missing_tools():
        sys.exit(missing)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print("Starting Kafka; the first run fetches its jars with Maven.", flush=True)
    try:
        with Broker(options.data, port=options.port) as broker:
            print(f"Kafka is ready on {broker.address}. Ctrl-C stops it.", flush=True)
            broker.wait()
            sys.exit(f"Kafka exited:\n{broker.log_file.read_text()[-4000:]}")
    except KeyboardInterrupt:
        print("Kafka has stopped.")
    except RuntimeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
