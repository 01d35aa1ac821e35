"""From a stage's tensors to the values that its code takes, and from those that it returns."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from typing import Any

from rota import _rota
from rota._errors import InvalidArgumentError
from rota._tensor import LITERAL_TYPES, Tensor, tensor, texts

_CUDA = 2  # in DLPack

Reader = Callable[[Tensor], Any]
Writer = Callable[[_rota.Batch, int, Any], None]


def reader(wanted: Any, dtype: str, *, prefers_torch: bool, on_device: bool) -> Reader:
    """For an input of `dtype`, whose parameter is annotated with the element type `wanted`."""
    if wanted is Tensor:
        return _itself
    if dtype == "bytes":
        return Tensor.tolist if wanted is bytes else _read_text
    is_plain = wanted in (bool, int, float)
    if on_device:
        # PyTorch has no read-only tensors, and others may be reading the same memory.
        from_dlpack = importlib.import_module("torch").from_dlpack
        return lambda t: from_dlpack(t).tolist() if is_plain else from_dlpack(t).clone()
    if is_plain:
        return Tensor.tolist
    library = getattr(wanted, "__module__", "").partition(".")[0]
    if library == "torch" or (prefers_torch and library != "numpy"):
        from_dlpack = importlib.import_module("torch").from_dlpack
        return lambda t: from_dlpack(t.__dlpack__(copy=True))
    if dtype == "bfloat16" or not importlib.util.find_spec("numpy"):
        return _itself
    return importlib.import_module("numpy").asarray  # type: ignore[no-any-return]


def writer(index: int, dtype: str, *, on_device: bool, stream: int) -> Writer:
    def write_text(batch: _rota.Batch, row: int, value: Any) -> None:
        if type(value) is not Tensor:
            value = tensor(value.tolist() if hasattr(value, "tolist") else value, dtype)
        batch.put(row, index, value)

    def write_to_host(batch: _rota.Batch, row: int, value: Any) -> None:
        if type(value) in LITERAL_TYPES:
            value = tensor(value, dtype)
        elif (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
            value = torch.to_dlpack(value.cpu().resolve_neg())
        batch.put(row, index, value)

    def write_to_device(batch: _rota.Batch, row: int, value: Any) -> None:
        if type(value) in LITERAL_TYPES:
            value = tensor(value, dtype)
        if type(value).__module__.startswith("torch") or value.__dlpack_device__()[0] != _CUDA:
            torch = importlib.import_module("torch")
            value = value if isinstance(value, torch.Tensor) else torch.from_dlpack(value)
            value = torch.to_dlpack(value.cuda().resolve_neg().contiguous())
        elif type(value) is not Tensor:
            value = value.__dlpack__(stream=stream)
        batch.put(row, index, value)

    if dtype == "bytes":
        return write_text
    return write_to_device if on_device else write_to_host


def _itself(value: Tensor) -> Tensor:
    return value


def _read_text(value: Tensor) -> Any:
    try:
        return texts(value)
    except UnicodeDecodeError as error:
        raise InvalidArgumentError(f"an input is not UTF-8: {error}") from None
