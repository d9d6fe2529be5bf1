"""Tensors from safetensors files, read one at a time."""

import math
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

from providers.types import Unsupported

_TYPES = {"BF16": TensorProto.BFLOAT16, "F16": TensorProto.FLOAT16, "F32": TensorProto.FLOAT}


class _Entry(msgspec.Struct):
    dtype: str
    shape: tuple[int, ...]
    data_offsets: tuple[int, int]


class Weights:
    """A checkpoint's tensors. Any fault in it raises Unsupported."""

    def __init__(self, files: list[Path]) -> None:
        self._unread: dict[str, tuple[Path, int, _Entry]] = {}
        for path in files:
            start, entries = _read_header(path)
            self._unread |= {name: (path, start, entry) for name, entry in entries.items()}

    def unread(self) -> list[str]:
        """The names of the tensors that have not been taken."""
        return list(self._unread)

    def take(self, name: str, *shape: int) -> NDArray[Any]:
        """The tensor, in its stored type. It must have this shape."""
        if name not in self._unread:
            raise Unsupported("id", f"its weights lack {name}")
        path, start, entry = self._unread.pop(name)
        if entry.dtype not in _TYPES:
            raise Unsupported("id", f"{name} is stored as {entry.dtype!r}, not as {', '.join(_TYPES)}")
        if entry.shape != shape:
            raise Unsupported("id", f"{name} has shape {entry.shape}, but config.json implies {shape}")
        dtype = helper.tensor_dtype_to_np_dtype(_TYPES[entry.dtype])
        return np.fromfile(path, dtype, math.prod(shape), offset=start + entry.data_offsets[0]).reshape(shape)


def _read_header(path: Path) -> tuple[int, dict[str, _Entry]]:
    """Where the file's data starts, and its tensors."""
    damaged = Unsupported("id", f"its {path.name} is cut short or is not a safetensors file")
    size = path.stat().st_size
    with path.open("rb") as file:
        start = 8 + int.from_bytes(file.read(8), "little")
        if start > size:
            raise damaged
        try:
            header = msgspec.json.decode(file.read(start - 8), type=dict[str, Any])
            header.pop("__metadata__", None)
            entries = msgspec.convert(header, dict[str, _Entry])
        except msgspec.DecodeError:
            raise damaged from None
    if any(start + entry.data_offsets[1] > size for entry in entries.values()):
        raise damaged
    return start, entries
