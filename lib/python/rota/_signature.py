"""Reading a stage's signature: its inputs, its options and the outputs that it declares."""

import inspect
import re
import sys
import types
import typing
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from rota._errors import InvalidArgumentError

Outputs = dict[str, tuple[str, Sequence[int]]]
"""Each one's type and shape, by its name."""

SOLE_OUTPUT = "output"
_GIVEN_BY_ROTA = ("stage", "state")
_SPEC = re.compile(r"(\w+)\[((?:-?\d+(?:, *-?\d+)*)?)\]")
_CONTAINERS = (Annotated, list, Sequence, types.UnionType, typing.Union)
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
_ANYTHING = inspect.Signature([inspect.Parameter("inputs", inspect.Parameter.VAR_POSITIONAL)])


def is_torch_module(code: Any) -> bool:
    torch = sys.modules.get("torch")
    return bool(
        torch and issubclass(code if inspect.isclass(code) else type(code), torch.nn.Module)
    )


def of(code: Any) -> inspect.Signature:
    """Of a call of `code`. Annotations that cannot be evaluated are left as text."""
    if is_torch_module(code) and not inspect.isclass(code):
        code = code.forward
    try:
        signature = inspect.signature(code)
    except ValueError:  # it is written in C
        return _ANYTHING
    try:
        return inspect.signature(code, eval_str=True)
    except Exception:
        return signature


def element_type(annotation: Any) -> Any:
    """Such as `str`, for `list[str] | None`."""
    while typing.get_origin(annotation) in _CONTAINERS and typing.get_args(annotation):
        annotation = typing.get_args(annotation)[0]
    return typing.get_origin(annotation) or annotation


def input_parameters(
    signature: inspect.Signature, options: Mapping[str, object]
) -> list[inspect.Parameter]:
    return [
        parameter
        for name, parameter in signature.parameters.items()
        if parameter.kind <= parameter.VAR_POSITIONAL and name not in (*_GIVEN_BY_ROTA, *options)
    ]


def read_options(
    signature: inspect.Signature, options: Mapping[str, str], folder: Path
) -> dict[str, Any]:
    """Each takes the type of its parameter's annotation or default."""
    return {
        key: _read_option(signature.parameters[key], text, folder)
        if key in signature.parameters
        else text
        for key, text in options.items()
    }


def _read_option(parameter: inspect.Parameter, text: str, folder: Path) -> Any:
    is_annotated = parameter.annotation is not parameter.empty
    kind = element_type(parameter.annotation) if is_annotated else type(parameter.default)
    try:
        if kind is bool:
            return _TRUTHS[text.lower()]
        if kind in (Path, type(folder)):
            return folder / text
        return kind(text) if kind in (int, float) else text
    except (KeyError, ValueError):
        raise InvalidArgumentError(
            f"option {parameter.name!r}: expected {kind.__name__}, found {text!r}"
        ) from None


def declared_outputs(code: Any) -> Outputs:
    """From what it, or an instance of it, is annotated to return. Empty if that does not say."""
    if inspect.isclass(code):
        code = getattr(code, "forward" if is_torch_module(code) else "__call__")
    result = of(code).return_annotation
    if typing.get_origin(result) is list:  # of rows
        result = typing.get_args(result)[0]
    if typing.get_origin(result) in (types.UnionType, typing.Union):  # with an exception
        result = typing.get_args(result)[0]
    if typing.get_origin(result) is tuple:
        parts = {str(index): part for index, part in enumerate(typing.get_args(result))}
    elif inspect.isclass(result) and issubclass(result, tuple | dict):
        parts = typing.get_type_hints(result, include_extras=True)
    else:
        parts = {SOLE_OUTPUT: result}
    outputs = {name: spec for name, part in parts.items() if (spec := _read_spec(part))}
    return outputs if len(outputs) == len(parts) else {}


def _read_spec(annotation: Any) -> tuple[str, Sequence[int]] | None:
    for note in getattr(annotation, "__metadata__", ()):
        if isinstance(note, str) and (match := _SPEC.fullmatch(note)):
            return match[1], [int(size) for size in match[2].split(",") if size]
    scalars = {bool: "bool", int: "int64", float: "float64", str: "bytes", bytes: "bytes"}
    return next(((dtype, []) for kind, dtype in scalars.items() if annotation is kind), None)
