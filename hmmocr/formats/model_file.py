"""A tree of records in one safetensors file: its arrays are the tensors, and the rest is JSON.

The types to rebuild come from the records' annotations. The file names no code to run.
"""

import dataclasses
import hashlib
import json
import zlib
from pathlib import Path
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from hmmocr.errors import InputError, UsageError
from hmmocr.files import PathLike, replacing

FORMAT_VERSION = 3  # the fields that earlier versions lack have defaults that read as they did
METADATA_KEY = "hmmocr"

Record = TypeVar("Record")


def save_record(record: object, path: PathLike) -> None:
    tensors: dict[str, np.ndarray] = {}
    content = _encode(record, "", tensors)
    header = {"format_version": FORMAT_VERSION, "crc32": _checksum(content, tensors), "content": content}
    with replacing(path, binary=True) as file:
        file.write(safetensors.numpy.save(tensors, {METADATA_KEY: json.dumps(header)}))


def digest_of(record: object, *facts: object) -> str:
    """Of a record's arrays and of plain values. A later format's new fields do not change it."""
    tensors: dict[str, np.ndarray] = {}
    _encode(record, "", tensors)
    digest = hashlib.sha256(json.dumps(facts).encode())
    for tensor in tensors.values():
        digest.update(tensor.data)
    return digest.hexdigest()


def load_record(kind: type[Record], path: PathLike, *, is_part: bool = False) -> Record:
    """A `kind` that `is_part` of the record has only some of its fields."""
    if not Path(path).is_file():
        raise InputError(f"The model {path} {'is not a file' if Path(path).exists() else 'does not exist'}.")
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})[METADATA_KEY])
            if header["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} was written by a newer hmmocr, so upgrade hmmocr to open it.")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        if header["crc32"] != _checksum(header["content"], tensors):
            raise InputError(f"{path} is damaged: its content does not match its checksum.")
        content = {name: header["content"][name] for name in _field_names(kind)} if is_part else header["content"]
        return _decode(kind, content, tensors)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None
    except (SafetensorError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError, UsageError):
        raise InputError(f"{path} is not an hmmocr model, or is cut short.") from None


def _checksum(content: Any, tensors: dict[str, np.ndarray]) -> int:
    crc = zlib.crc32(json.dumps(content).encode())
    for name, tensor in sorted(tensors.items()):
        crc = zlib.crc32(tensor.data, zlib.crc32(f"{name}{tensor.dtype.str}{tensor.shape}".encode(), crc))
    return crc


def _field_names(kind: Any) -> tuple[str, ...]:
    if dataclasses.is_dataclass(kind):
        return tuple(field.name for field in dataclasses.fields(kind))
    return getattr(kind, "_fields", ())


def _encode(value: Any, path: str, tensors: dict[str, np.ndarray]) -> Any:
    if isinstance(value, np.ndarray):
        tensors[path[1:]] = np.ascontiguousarray(value)
        return path[1:]
    if names := _field_names(type(value)):
        return {name: _encode(getattr(value, name), f"{path}.{name}", tensors) for name in names}
    if isinstance(value, tuple):
        return [_encode(item, f"{path}.{index}", tensors) for index, item in enumerate(value)]
    return value


def _decode(kind: Any, value: Any, tensors: dict[str, np.ndarray]) -> Any:
    if kind is np.ndarray:
        return tensors[value]
    if isinstance(kind, UnionType):  # records are told apart by their fields
        kind = {_fits(option, value): option for option in reversed(get_args(kind))}[True]
    if not _fits(kind, value):
        raise TypeError(kind)
    if _field_names(kind):
        hints = get_type_hints(kind)
        return kind(**{name: _decode(hints[name], item, tensors) for name, item in value.items()})
    if get_origin(kind) is tuple:
        inner = get_args(kind)[0]
        is_plain = inner is str and set(map(type, value)) <= {str}  # a vocabulary is long
        return tuple(value) if is_plain else tuple(_decode(inner, item, tensors) for item in value)
    return value


def _fits(kind: Any, value: Any) -> bool:
    if names := _field_names(kind):
        return isinstance(value, dict) and value.keys() <= set(names)
    plain = get_origin(kind) or kind
    return isinstance(value, {tuple: list, float: int | float}.get(plain, plain))
