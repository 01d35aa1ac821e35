"""A graph's constant arrays, as a safetensors file with no name: exact, and quick at any size."""

import json
import os
import struct
import tempfile
import weakref
from typing import Any

from rota._tensor import Tensor


def _type_name(dtype: str) -> str:
    for name, letters in (("bfloat", "BF"), ("float", "F"), ("uint", "U"), ("int", "I")):
        if dtype.startswith(name):
            return letters + dtype.removeprefix(name)
    return dtype.upper()


class Constants:
    def __init__(self) -> None:
        self._tensors: list[Tensor] = []
        self._descriptor, path = tempfile.mkstemp(prefix="rota-constants-")
        os.unlink(path)
        self._written = 0
        weakref.finalize(self, os.close, self._descriptor)

    def add(self, tensor: Tensor) -> dict[str, Any]:
        """Returns the graph file's words for the tensor."""
        self._tensors.append(tensor)
        return {"tensor": str(len(self._tensors) - 1), "file": f"/proc/self/fd/{self._descriptor}"}

    def write(self) -> None:
        if self._written == len(self._tensors):
            return
        contents = [tensor.tobytes() for tensor in self._tensors]
        entries = {}
        end = 0
        for index, tensor in enumerate(self._tensors):
            start, end = end, end + len(contents[index])
            entries[str(index)] = {
                "dtype": _type_name(tensor.dtype),
                "shape": tensor.shape,
                "data_offsets": (start, end),
            }
        header = json.dumps(entries).encode()
        with open(self._descriptor, "wb", closefd=False) as file:
            file.seek(0)
            file.writelines([struct.pack("<Q", len(header)), header, *contents])
        self._written = len(self._tensors)
