"""Throwaway certificates, users and broker settings for the secured listeners."""

import os
import subprocess
from pathlib import Path

USERNAME = "oddwire"
POWERLESS_USERNAME = "powerless"
PASSWORD = "throwaway-password"

_SCRAM = ("SCRAM-SHA-256", "SCRAM-SHA-512")
_CLIENT = "client"
# Python 3.13 refuses an authority without these two.
_AUTHORITY = ("basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign,cRLSign")
_LEAF = ("basicConstraints=critical,CA:FALSE", "keyUsage=critical,digitalSignature")


def write_certificates(folder: Path) -> None:
    """Write NAME.pem and NAME.key for two authorities, and for a broker and client of the first."""
    _certify(folder, "ca", _AUTHORITY)
    _certify(folder, "other-ca", _AUTHORITY)
    signed = ("-CA", "ca.pem", "-CAkey", "ca.key")
    _certify(folder, _CLIENT, (*_LEAF, "extendedKeyUsage=clientAuth"), *signed)
    _certify(folder, "broker", (*_LEAF, "subjectAltName=IP:127.0.0.1,DNS:localhost"), *signed)
    key_and_chain = (folder / "broker.key").read_text() + (folder / "broker.pem").read_text()
    (folder / "keystore.pem").write_text(key_and_chain)


def _certify(folder: Path, name: str, extensions: tuple[str, ...], *signer: str) -> None:
    command = ["openssl", "req", "-x509", "-config", os.devnull, "-days", "365", *signer]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    command += ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
    for extension in (*extensions, "subjectKeyIdentifier=hash", "authorityKeyIdentifier=keyid"):
        command += ["-addext", extension]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def scram_arguments() -> list[str]:
    """Arguments that make Kafka's storage tool create the SCRAM users."""
    return [
        f"--add-scram={mechanism}=[name={user},password={PASSWORD}]"
        for mechanism in _SCRAM
        for user in (USERNAME, POWERLESS_USERNAME)
    ]


def secure_properties(folder: Path) -> dict[str, object]:
    """Settings for the listeners named TLS, MTLS and SASL. Only the powerless user is refused."""
    login = "org.apache.kafka.common.security"
    users = " ".join(f'user_{user}="{PASSWORD}"' for user in (USERNAME, POWERLESS_USERNAME))
    jaas = {"PLAIN": f"{login}.plain.PlainLoginModule required {users};"}
    jaas |= dict.fromkeys(_SCRAM, f"{login}.scram.ScramLoginModule required;")
    return {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "keystore.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.pem",
        "listener.name.mtls.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": ",".join(jaas),
        **{f"listener.name.sasl.{name.lower()}.sasl.jaas.config": jaas[name] for name in jaas},
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": f"User:ANONYMOUS;User:CN={_CLIENT};User:{USERNAME}",
    }
