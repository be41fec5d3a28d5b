"""The command line that runs a class of Apache Kafka, from jars that Maven resolves."""

import fcntl
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

_POM = Path(__file__).resolve().parent / "kafka" / "pom.xml"
_CACHE = _POM.parents[2] / ".cache"
_TOOLS = {"java": "Java 17 or later", "mvn": "Maven", "openssl": "OpenSSL 3"}
_OPTIONS = (
    "-Xmx512m",
    # The light compiler and collector start sooner, and leave the cores to what is being tested.
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
)


def missing_tools() -> str | None:
    """What to install before a broker can run, or None."""
    missing = [name for program, name in _TOOLS.items() if not shutil.which(program)]
    if not missing:
        return None
    return (
        f"a real Kafka broker needs {' and '.join(missing)} on PATH "
        "(on Debian: apt-get install default-jdk-headless maven openssl)"
    )


def java(main_class: str, *arguments: str | Path) -> list[str | Path]:
    return ["java", *_OPTIONS, "-cp", _classpath(), main_class, *arguments]


def run(command: list[str | Path]) -> None:
    """Run quietly. Maven and Kafka's tools explain a failure only in their output."""
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")


def _classpath() -> str:
    _CACHE.mkdir(exist_ok=True)
    cached = _CACHE / f"kafka-{hashlib.sha256(_POM.read_bytes()).hexdigest()[:12]}.classpath"
    with (_CACHE / "kafka.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (cached.exists() and all(map(_is_jar, cached.read_text().split(os.pathsep)))):
            output = f"-Dmdep.outputFile={cached}"
            run(["mvn", "-B", "-q", "-f", _POM, "dependency:build-classpath", output])
        return cached.read_text()


def _is_jar(path: str) -> bool:
    return Path(path).is_file()
