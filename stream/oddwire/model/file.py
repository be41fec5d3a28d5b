"""The model file: safetensors arrays and a JSON manifest. Opening one runs no code."""

import hashlib
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from oddwire.errors import InputError
from oddwire.files import replacing

FORMAT = 1
_MANIFEST, _FORMAT, _CHECKSUM = "manifest", "format", "checksum"

_Stored = TypeVar("_Stored")


def write_file(path: Path, contents: msgspec.Struct) -> None:
    arrays: dict[str, np.ndarray] = {}

    def set_aside(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        name = f"array{len(arrays):04}"
        arrays[name] = np.ascontiguousarray(value)
        return name

    manifest = msgspec.json.encode(contents, enc_hook=set_aside)
    arrays[_MANIFEST] = np.frombuffer(manifest, np.uint8)
    arrays[_FORMAT] = np.array([FORMAT], np.int64)
    arrays[_CHECKSUM] = np.frombuffer(_checksum(arrays), np.uint8)
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(arrays))


def read_file(path: Path, kind: type[_Stored]) -> tuple[_Stored, str]:
    """The contents, and their checksum in hexadecimal."""
    arrays = _arrays(path)
    if any(name not in arrays for name in (_MANIFEST, _FORMAT, _CHECKSUM)):
        raise InputError(f"{path} is not an oddwire model, or was altered. Train or copy it again.")
    if (written := int(arrays[_FORMAT].sum())) > FORMAT:
        raise InputError(
            f"{path} has the newer format {written}; this oddwire reads up to {FORMAT}. "
            "Upgrade oddwire."
        )
    checksum = arrays.pop(_CHECKSUM).tobytes()
    if checksum != _checksum(arrays):
        raise InputError(
            f"{path} was altered: its checksum does not match. Train or copy it again."
        )

    def fetch(_: type, name: Any) -> np.ndarray:
        return np.require(arrays[name], requirements=["ALIGNED", "WRITEABLE"])

    try:
        contents = msgspec.json.decode(arrays[_MANIFEST].tobytes(), type=kind, dec_hook=fetch)
    except (msgspec.DecodeError, KeyError) as error:
        raise InputError(f"{path} has an unusable manifest: {error}. Train it again.") from None
    return contents, checksum.hex()


def _arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        return safetensors.numpy.load(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}.") from None
    except (SafetensorError, KeyError, ValueError) as error:
        raise InputError(
            f"{path} is cut short, damaged or not an oddwire model ({error}). "
            "Train or copy it again."
        ) from None


def _checksum(arrays: dict[str, np.ndarray]) -> bytes:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.data)
    return digest.digest()
