"""rota.Tensor, and its conversion to and from Python's own values."""

import itertools
import math
import struct
from collections.abc import Iterator, Sequence
from typing import Any, cast

from rota import _rota

_FORMATS = {
    "bool": "?",
    "int8": "b",
    "int16": "h",
    "int32": "i",
    "int64": "q",
    "uint8": "B",
    "uint16": "H",
    "uint32": "I",
    "uint64": "Q",
    "float16": "e",
    "float32": "f",
    "float64": "d",
}
_UNKNOWN_TO_MEMORYVIEW = frozenset({"float16", "bfloat16", "bytes"})
_LENGTH = struct.Struct("<I")
_DLPACK_CPU = (1, 0)

LITERAL_TYPES = frozenset({bool, int, float, list, tuple})
"""Of values that have no element type of their own."""


class Tensor(_rota.Tensor):
    """A dense array in rota's memory, valid for as long as it is held.

    `numpy.asarray(t)` and `torch.from_dlpack(t)` share the memory. It is read-only unless it came
    from Request.input(); PyTorch does not enforce that, so clone before changing it in place.
    """

    __slots__ = ()

    def tolist(self) -> Any:
        """The elements in nested lists; for a scalar, the element."""
        if self.dtype not in _UNKNOWN_TO_MEMORYVIEW:
            return memoryview(cast(Any, self)).tolist()  # Only Python 3.12 has a type for buffers.
        return _nest(_decode(self.tobytes(), self.dtype, math.prod(self.shape)), self.shape)

    def item(self) -> Any:
        """The only element."""
        if math.prod(self.shape) != 1:
            raise ValueError(f"a tensor of shape {self.shape} is not one element")
        return _decode(self.tobytes(), self.dtype, 1)[0]

    def __array__(self, *args: object, **options: object) -> Any:
        # NumPy comes here only if the buffer protocol has failed.
        raise TypeError(f"NumPy has no {self.dtype}; use tolist(), or DLPack for bfloat16")

    def __bool__(self) -> bool:
        return bool(self.item())

    def __reduce__(self) -> tuple[Any, ...]:
        return _rota.tensor_from_bytes, (self.tobytes(), self.dtype, self.shape)

    def __repr__(self) -> str:
        is_shown = math.prod(self.shape) <= 16 and self.__dlpack_device__() == _DLPACK_CPU
        values = f"{self.tolist()}, " if is_shown else ""
        return f"Tensor({values}dtype={self.dtype!r}, shape={self.shape})"


_rota.set_tensor_type(Tensor)


def tensor(values: Any, dtype: str) -> Tensor:
    """A tensor of `dtype`, from a scalar or nested lists. A value that does not fit is an error."""
    shape = []
    items: Sequence[Any] = [values]
    while items and all(isinstance(item, list | tuple) for item in items):
        shape.append(len(items[0]))
        if any(len(item) != shape[-1] for item in items):
            raise ValueError("the nested lists differ in length")
        items = items[0] if len(items) == 1 else list(itertools.chain.from_iterable(items))
    try:
        return _rota.tensor_from_bytes(_encode(items, dtype), dtype, tuple(shape))
    except (struct.error, OverflowError, TypeError) as error:
        raise ValueError(f"the values do not fit {dtype}: {error}") from None


def texts(strings: Tensor) -> Any:
    """Like tolist(), with each element decoded from UTF-8."""
    return _nest([item.decode() for item in _split(strings.tobytes())], strings.shape)


def _encode(items: Sequence[Any], dtype: str) -> bytes:
    if dtype == "bytes":
        parts = [item.encode() if isinstance(item, str) else memoryview(item) for item in items]
        return b"".join(_LENGTH.pack(len(part)) + part for part in map(bytes, parts))
    if dtype == "bfloat16":
        return b"".join(struct.pack("<f", _round_to_bfloat16(item))[2:] for item in items)
    if dtype == "bool" and any(item not in (0, 1) for item in items):
        raise TypeError("expected True or False")
    if dtype not in _FORMATS:
        raise ValueError(f"rota has no type {dtype!r}")
    return struct.pack(f"<{len(items)}{_FORMATS[dtype]}", *items)


def _round_to_bfloat16(number: float) -> float:
    if not math.isfinite(number):
        return number
    spacing = math.ldexp(1, max(math.frexp(number)[1] - 8, -133))
    return math.copysign(round(number / spacing) * spacing, number)


def _decode(data: bytes, dtype: str, count: int) -> list[Any]:
    if dtype == "bytes":
        return list(_split(data))
    if dtype == "bfloat16":
        wide = bytearray(4 * count)
        wide[2::4], wide[3::4] = data[0::2], data[1::2]
        return _decode(bytes(wide), "float32", count)
    return list(struct.unpack(f"<{count}{_FORMATS[dtype]}", data))


def _split(data: bytes) -> Iterator[bytes]:
    end = 0
    while end < len(data):
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(data, end)[0]
        yield data[start:end]


def _nest(items: list[Any], shape: tuple[int, ...]) -> Any:
    for axis in range(len(shape) - 1, 0, -1):
        size = shape[axis]
        items = [items[i * size : (i + 1) * size] for i in range(math.prod(shape[:axis]))]
    return items if shape else items[0]
