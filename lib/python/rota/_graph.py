"""Building a graph in Python. This only writes the graph file's short form, which rota lowers."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NoReturn

from rota import _rota, _source
from rota._constants import Constants
from rota._tensor import LITERAL_TYPES, tensor

_Scope = dict[str, Any]
"""The named values of the graph, a loop's body or a branch."""


def _operator(op: str, *, swapped: bool = False) -> Callable[[Value, Any], Value]:
    def apply(self: Value, other: Any) -> Value:
        return self._graph.op(op, *((other, self) if swapped else (self, other)))

    return apply


class Value:
    """What a node yields. Operators add nodes; the other side may be a literal or an array."""

    __array_ufunc__ = None  # so that NumPy leaves `array + value` to __radd__

    def __init__(self, graph: Graph, name: str) -> None:
        self._graph = graph
        self._scope = graph._scopes[-1]
        self.name = name

    __add__, __radd__ = _operator("Add"), _operator("Add", swapped=True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", swapped=True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", swapped=True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", swapped=True)
    __mod__, __rmod__ = _operator("Mod"), _operator("Mod", swapped=True)
    __matmul__, __rmatmul__ = _operator("MatMul"), _operator("MatMul", swapped=True)
    __lt__, __gt__ = _operator("Less"), _operator("Less", swapped=True)

    def __eq__(self, other: object) -> Value:  # type: ignore[override]
        return self._graph.op("Equal", self, other)

    def __ne__(self, other: object) -> Value:  # type: ignore[override]
        return ~(self == other)

    # Not the opposite of >, which NaN would satisfy. At most one of the two holds.
    def __le__(self, other: Any) -> Value:
        return self._graph.op("Less", self, other) != self._graph.op("Equal", self, other)

    def __ge__(self, other: Any) -> Value:
        return self._graph.op("Less", other, self) != self._graph.op("Equal", self, other)

    def __invert__(self) -> Value:
        return self._graph.op("Equal", self, False)

    def __neg__(self) -> Value:
        return self._graph.op("Neg", self)

    def __bool__(self) -> NoReturn:
        raise TypeError("a value is known only when the graph runs; use cond() or while_loop()")

    def __repr__(self) -> str:
        return f"Value({self.name!r})"

    def astype(self, dtype: str) -> Value:
        return self._graph.op("Cast", self, dtype=dtype)

    def copy(self, index: int) -> Value:
        """Of a value that is on several devices, the copy on one of them."""
        self._graph._term(self)
        return Value(self._graph, f"{self.name}@{index}")


class Graph:
    """A graph that is built call by call, for Job().

    A node without a `name` is named for its op and the line that made it, such as `Add_line12`,
    and errors give that. `device` and `devices` are the defaults of on(); `workers` is how many
    devices `devices="CPU"` or `devices="GPU"` stands for.
    """

    def __init__(
        self,
        name: str = "graph",
        *,
        device: str | None = None,
        devices: str | Sequence[str] | None = None,
        workers: int | None = None,
    ) -> None:
        self.name = name
        self._settings = {"name": name, "workers": workers, **_place(device, devices)}
        self._inputs: list[dict[str, Any]] = []
        self._outputs: dict[str, Any] = {}
        self._scopes: list[_Scope] = [{}]
        self._place: dict[str, Any] = {}
        self._names: dict[str, int] = {}
        self._constants: Constants | None = None

    def input(self, name: str, dtype: str, shape: Sequence[int] = ()) -> Value:
        """In `shape`, -1 is any size."""
        self._check_at_top("an input")
        self._inputs.append({"name": self._claim(name), "dtype": dtype, "shape": list(shape)})
        return Value(self, name)

    def output(self, name: str, value: Any) -> None:
        self._check_at_top("an output")
        if name in self._outputs:
            raise ValueError(f"the graph has an output called {name!r} already")
        self._outputs[name] = self._term(value)

    def constant(self, values: Any, dtype: str | None = None, *, name: str | None = None) -> Value:
        """A copy of an array, or a literal. Without `dtype`, that takes the type that it meets."""
        if dtype == "bytes":
            return self._add("Const", name, {"value": values, "dtype": dtype} | self._place)
        if dtype is None and type(values) in LITERAL_TYPES:
            return self._add("Const", name, values)
        is_literal = dtype is not None and type(values) in LITERAL_TYPES
        copy = tensor(values, str(dtype)) if is_literal else _rota.tensor_from_array(values)
        if dtype not in (None, copy.dtype):
            raise ValueError(f"the array's type is {copy.dtype}, not {dtype}")
        self._constants = self._constants or Constants()
        return self._add("Const", name, self._constants.add(copy) | self._place)

    def weight(
        self,
        file: str | os.PathLike[str],
        tensor: str,
        *,
        slice: str | None = None,
        shard: int | None = None,
    ) -> Value:
        """A tensor of a safetensors file, or a slice of it; `shard` is the axis to share along."""
        words = {"file": os.path.abspath(file), "tensor": tensor, "slice": slice, "shard": shard}
        return self._add("Const", None, _stated(words) | self._place)

    def op(
        self,
        op: str,
        *inputs: Any,
        name: str | None = None,
        after: Sequence[Value] = (),
        **attributes: Any,
    ) -> Value:
        """A node, such as `op("Gelu", x, approximate=True)`. It also waits for those in `after`."""
        terms = [*map(self._term, inputs), *(f"^{self._term(value)}" for value in after)]
        return self._add(op, name, {op: terms} | _stated(attributes) | self._place)

    def stage(
        self,
        code: Callable[..., Any] | str | os.PathLike[str],
        *inputs: Any,
        dtype: str | None = None,
        shape: Sequence[int] = (),
        outputs: Mapping[str, tuple[str, Sequence[int]]] | Sequence[str] | None = None,
        options: Mapping[str, object] | None = None,
        **keys: Any,
    ) -> Any:
        """A node of your own code. Returns its value, or a tuple if it has several outputs.

        `code` is a function or class at the top level of a file, "file.py:name", "module:name", or
        the path of an .onnx model or a .so plug-in. Give the `dtype` and `shape` of its one output,
        or both for each of its `outputs`. Where the code declares them, `outputs` may be just the
        names that are wanted, or left out. `keys` are those of op() and of the graph file, such as
        `batch`.
        """
        from rota import _signature  # inspect is slow to import

        source = _source.of(code) if callable(code) else os.fspath(code)
        kind = {".onnx": "onnx", ".so": "plugin"}.get(os.path.splitext(source)[1], "python")
        keys[kind] = source
        if dtype is not None:
            keys |= {"dtype": dtype, "shape": list(shape)}
        elif callable(code) and not isinstance(outputs, Mapping):
            keys["outputs"] = _ports(declared := _signature.declared_outputs(code))
            outputs = outputs or [*declared]
        if isinstance(outputs, Mapping):
            keys["outputs"] = _ports(outputs)
        texts = {key: str(value) for key, value in (options or {}).items()}
        node = self.op("Stage", *inputs, options=texts or None, **keys)
        values = tuple(Value(self, f"{node.name}.{name}") for name in outputs or ())
        return values if len(values) > 1 else next(iter(values), node)

    def emit(self, value: Any, name: str | None = None) -> Value:
        """Stream `value` to the client, in the order of the iterations, and yield it."""
        return self.op("Emit", value, name=name)

    @contextlib.contextmanager
    def on(
        self, device: str | None = None, *, devices: str | Sequence[str] | None = None
    ) -> Iterator[None]:
        """Put the nodes that are made meanwhile on `device`, or a copy on each of `devices`."""
        outer, self._place = self._place, _place(device, devices)
        try:
            yield
        finally:
            self._place = outer

    def cond(
        self,
        condition: Any,
        then: Callable[[], Any],
        otherwise: Callable[[], Any] = lambda: None,
        *,
        name: str | None = None,
    ) -> Any:
        """Run only what one of two functions builds. Both return a value, a tuple, or nothing."""
        block = {"if": self._term(condition)} | self._place
        counts = set()
        for key, build in (("then", then), ("else", otherwise)):
            with self._nested() as scope:
                results = build()
                for index, result in enumerate(_as_tuple(results)):
                    scope[f"_{index}"] = self._term(result)
            block[key] = {"nodes": scope}
            counts.add(len(_as_tuple(results)))
        if len(counts) > 1:
            raise ValueError("both branches must return as many values")
        name = self._add("if", name, block).name
        values = tuple(Value(self, f"{name}._{index}") for index in range(counts.pop()))
        return values if isinstance(results, tuple) else next(iter(values), None)

    def while_loop(
        self,
        condition: Callable[..., Any],
        body: Callable[..., Any],
        init: Any,
        *,
        name: str | None = None,
        parallel_iterations: int | None = None,
    ) -> Any:
        """While `condition(*variables)`, set `variables = body(*variables)`. Returns the last.

        `init` is the first value of the one variable, or a tuple of them. Each keeps its type and
        rank. The functions are called now, to build nodes: `body` once and `condition` twice.
        """
        firsts = [self._value(first) for first in _as_tuple(init)]
        name = self._choose_name("while", name)
        variables = [self._claim(f"{name}_{index}") for index in range(len(firsts))]
        # A condition can name no nodes, so it is computed outside and travels as one more variable.
        goes_on = self._claim(f"{name}_goes_on")
        keys = [*variables, goes_on]
        block = {
            "init": dict(zip(keys, map(self._term, [*firsts, condition(*firsts)]), strict=True)),
            "while": goes_on,
            "parallel_iterations": parallel_iterations,
        }
        with self._nested() as block["nodes"]:
            results = body(*(Value(self, variable) for variable in variables))
            nexts = [self._value(result) for result in _as_tuple(results)]
            if len(nexts) != len(firsts):
                raise ValueError(f"the body returns {len(nexts)} values, not {len(firsts)}")
            block["next"] = dict(
                zip(keys, map(self._term, [*nexts, condition(*nexts)]), strict=True)
            )
        self._scopes[-1][name] = _stated(block) | self._place
        lasts = tuple(Value(self, f"{name}.{variable}") for variable in variables)
        return lasts if isinstance(init, tuple) else lasts[0]

    def _text(self) -> str:
        self._check_at_top("a job")
        if self._constants:
            self._constants.write()
        parts = {"inputs": self._inputs, "nodes": self._scopes[0], "outputs": self._outputs}
        return json.dumps(_stated(self._settings) | parts, ensure_ascii=False)

    def _check_at_top(self, what: str) -> None:
        if len(self._scopes) > 1:
            raise ValueError(f"{what} cannot be made inside a loop or a branch")

    @contextlib.contextmanager
    def _nested(self) -> Iterator[_Scope]:
        self._scopes.append({})
        try:
            yield self._scopes[-1]
        finally:
            self._scopes.pop()

    def _claim(self, name: str) -> str:
        if name in self._names:
            raise ValueError(f"the graph has something called {name!r} already")
        self._names[name] = 1
        return name

    def _choose_name(self, kind: str, name: str | None) -> str:
        if name is not None:
            return self._claim(name)
        name = f"{kind}_line{_calling_line()}"
        self._names[name] = count = self._names.get(name, 0) + 1
        return name if count == 1 else self._claim(f"{name}-{count}")

    def _add(self, kind: str, name: str | None, words: Any) -> Value:
        name = self._choose_name(kind, name)
        self._scopes[-1][name] = words
        return Value(self, name)

    def _value(self, value: Any) -> Value:
        return value if isinstance(value, Value) else self.constant(value)

    def _term(self, value: Any) -> Any:
        if type(value) in LITERAL_TYPES:
            return value
        value = self._value(value)
        if value._graph is not self:
            raise ValueError(f"{value.name} belongs to another graph")
        if not any(scope is value._scope for scope in self._scopes):
            raise ValueError(f"{value.name} was made in a loop or a branch; return it from there")
        return value.name


def _place(device: str | None, devices: str | Sequence[str] | None) -> dict[str, Any]:
    return _stated({"device": device, "devices": devices})


def _ports(outputs: Mapping[str, tuple[str, Sequence[int]]]) -> list[dict[str, Any]] | None:
    ports = outputs.items()
    return [{"name": name, "dtype": t, "shape": list(shape)} for name, (t, shape) in ports] or None


def _stated(words: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in words.items() if value is not None}


def _as_tuple(results: Any) -> tuple[Any, ...]:
    if results is None:
        return ()
    return results if isinstance(results, tuple) else (results,)


def _calling_line() -> int:
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_filename == __file__:
        frame = frame.f_back
    return frame.f_lineno
