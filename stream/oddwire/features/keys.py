"""64-bit keys that stand in for cards, merchants and ids, and the secret that protects cards."""

import hashlib
import os
import secrets
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest

from oddwire.arrays import Keys
from oddwire.card_numbers import ungrouped
from oddwire.errors import InputError
from oddwire.features.schema import Text
from oddwire.features.values import as_names, as_texts

BLANK = 0
"""The key of a blank value."""

SECRET_VARIABLE = "ODDWIRE_CARD_KEY"
SECRET_FILE_VARIABLE = "ODDWIRE_CARD_KEY_FILE"


def keys_of(ids: Sequence[Text]) -> Keys:
    return _hashed(as_texts(ids))


def card_keys_of(cards: Sequence[Text], secret: bytes = b"") -> Keys:
    return _hashed(ungrouped(as_texts(cards)), secret)


def merchant_keys_of(merchants: Sequence[Text]) -> Keys:
    return _hashed(as_names(merchants))


def _hashed(texts: list[str], secret: bytes = b"") -> Keys:
    encoded = map(str.encode, texts)
    if secret:  # BLAKE2 has no length extension, so a prefixed secret makes it a MAC
        hashes = map(hashlib.blake2s, map(secret.__add__, encoded))
        keys = np.frombuffer(b"".join(map(hashlib.blake2s.digest, hashes)), "<u8")[::4].copy()
    else:
        keys = np.fromiter(map(xxh3_64_intdigest, encoded), np.uint64, len(texts))
    if not all(texts):
        keys[[not text for text in texts]] = BLANK
    return keys


def fingerprint(secret: bytes) -> str:
    return hashlib.blake2s(secret, person=b"oddwire").hexdigest()[:16] if secret else ""


def secret_path() -> Path:
    """Away from the model file, so that copying or publishing a model never takes it along."""
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return Path(os.environ.get(SECRET_FILE_VARIABLE) or settings / "oddwire" / "card.key")


def secret_place() -> str:
    return SECRET_VARIABLE if os.environ.get(SECRET_VARIABLE) else str(secret_path())


def secret_for_training() -> bytes:
    """The user's secret, made on first need. Later models reuse it, so card state carries over."""
    if secret := _stored_secret():
        return secret
    path = secret_path()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)
        path.write_text(secrets.token_hex(32) + "\n")
    except OSError as error:
        raise InputError(
            f"Cannot write the card key to {path}: {error.strerror}. "
            f"Set {SECRET_FILE_VARIABLE} to another place."
        ) from None
    return _stored_secret()


def secret_matching(expected_fingerprint: str) -> bytes:
    if not expected_fingerprint:
        return b""
    secret = _stored_secret()
    if fingerprint(secret) != expected_fingerprint:
        place = secret_place()
        found = f"the key in {place} is another" if secret else f"there is no key in {place}"
        raise InputError(
            f"The model needs the card key {expected_fingerprint}, but {found}. Copy the key file "
            f"from where the model was trained, and name it in {SECRET_FILE_VARIABLE}."
        )
    return secret


def _stored_secret() -> bytes:
    path = secret_path()
    try:
        text = os.environ.get(SECRET_VARIABLE, "").encode() or path.read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise InputError(f"Cannot read the card key {path}: {error.strerror}.") from None
    text = text.strip()
    if 0 < len(text) < 32:
        raise InputError("The card key is too short to be safe. Give at least 32 characters.")
    return hashlib.blake2s(text).digest() if text else b""
