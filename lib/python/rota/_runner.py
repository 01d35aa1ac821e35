"""Building a stage from the user's code, and calling it for each batch."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from operator import call
from typing import Any

from rota import _convert, _rota, _signature, _source
from rota._errors import InvalidArgumentError
from rota._failure import explain
from rota._stage import Settings, Stage

Rest = Callable[[_rota.Batch], None]
"""What is left to do for a batch, once that has been woken."""


class Runner:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._stage = Stage(settings)
        code = _source.find(settings.source, settings.folder)
        options = dict(settings.options)
        if self._is_factory(code, options):
            code, options = self._bind(code, options, 0)(), {}
        if _signature.is_torch_module(code):
            code.to(self._stage.device if settings.on_device else "cpu").eval()
        signature = _signature.of(code)
        self._has_state = "state" in signature.parameters
        if self._has_state and settings.stacks:
            raise InvalidArgumentError("stacked rows have no `state`; say 'stack: false'")
        self._function = self._bind(code, options, len(settings.input_types), self._has_state)
        self._readers = self._choose_readers(code, _signature.input_parameters(signature, options))
        self._names = [name for name, _ in settings.outputs]
        self._writers = [
            _convert.writer(index, dtype, on_device=settings.on_device, stream=settings.stream)
            for index, (_, dtype) in enumerate(settings.outputs)
        ]
        self.run = self._run_list if settings.takes_lists else self._run_row

    def _is_factory(self, code: Any, options: Mapping[str, str]) -> bool:
        """A class is one, and so is a function that leaves no parameter for the inputs."""
        if not inspect.isfunction(code) or not self._settings.input_types:
            return inspect.isclass(code)
        parameters = _signature.input_parameters(_signature.of(code), options)
        return all(parameter.default is not parameter.empty for parameter in parameters)

    def _bind(
        self, code: Any, options: Mapping[str, str], input_count: int, has_state: bool = False
    ) -> Callable[..., Any]:
        """With its options and `stage`, once it is clear that it can be called so."""
        source = self._settings.source
        if not callable(code):
            raise InvalidArgumentError(f"{source} gives a {type(code).__name__}, not a function")
        signature = _signature.of(code)
        keywords = _signature.read_options(signature, options, self._stage.folder)
        if "stage" in signature.parameters:
            keywords["stage"] = self._stage
        try:
            signature.bind(*range(input_count), **keywords, **({"state": 0} if has_state else {}))
        except TypeError as error:
            raise InvalidArgumentError(
                f"{source} cannot take {input_count} inputs and the options {[*options]}: {error}"
            ) from None
        return functools.partial(code, **keywords) if keywords else code

    def _choose_readers(
        self, code: Any, parameters: Sequence[inspect.Parameter]
    ) -> list[_convert.Reader]:
        return [
            _convert.reader(
                _signature.element_type(parameters[min(index, len(parameters) - 1)].annotation),
                dtype,
                prefers_torch=_signature.is_torch_module(code),
                on_device=self._settings.on_device,
            )
            for index, dtype in enumerate(self._settings.input_types)
        ]

    def _run_row(self, batch: _rota.Batch) -> Rest | None:
        inputs = map(call, self._readers, batch.inputs(0))
        self._stage._batch = batch
        try:
            if self._has_state:
                result = self._function(*inputs, state=batch.state(0))
            else:
                result = self._function(*inputs)
        finally:
            self._stage._batch = None
        if _is_pending(result.__class__):
            return _finish_later(batch, result, lambda result: self._put(batch, 0, result))
        self._put(batch, 0, result)
        return None

    def _run_list(self, batch: _rota.Batch) -> Rest | None:
        rows = {}
        for row in range(len(batch)):
            try:
                rows[row] = [*map(call, self._readers, batch.inputs(row))]
            except Exception as error:
                batch.fail(row, explain(error))
        results = self._call_together(batch, rows) if rows else []
        if _is_pending(results.__class__):
            return _finish_later(batch, results, functools.partial(self._put_all, batch, [*rows]))
        self._put_all(batch, [*rows], results)
        return None

    def _call_with_lists(self, batch: _rota.Batch, rows: Mapping[int, Sequence[Any]]) -> Any:
        state = {"state": [*map(batch.state, rows)]} if self._has_state else {}
        self._stage._batch = batch
        try:
            return self._function(*map(list, zip(*rows.values(), strict=True)), **state)
        finally:
            self._stage._batch = None

    def _call_together(self, batch: _rota.Batch, rows: Mapping[int, Sequence[Any]]) -> Any:
        try:
            return self._call_with_lists(batch, rows)
        except Exception:
            # Trying again would repeat a change of state, or put the copies out of step.
            if len(rows) == 1 or self._has_state or self._settings.size > 1:
                raise
        return [self._call_alone(batch, row, inputs) for row, inputs in rows.items()]

    def _call_alone(self, batch: _rota.Batch, row: int, inputs: Sequence[Any]) -> Any:
        try:
            [result] = self._call_with_lists(batch, {row: inputs})
        except Exception as error:
            return error
        return result

    def _put_all(self, batch: _rota.Batch, rows: Sequence[int], results: Any) -> None:
        if not isinstance(results, list) or len(results) != len(rows):
            raise TypeError(f"a stage that is given {len(rows)} rows must return a list of as many")
        for row, result in zip(rows, results, strict=True):
            try:
                if isinstance(result, Exception):
                    raise result
                self._put(batch, row, result)
            except Exception as error:
                batch.fail(row, explain(error))

    def _put(self, batch: _rota.Batch, row: int, result: Any) -> None:
        if not isinstance(result, tuple | dict) and len(self._writers) == 1:
            self._writers[0](batch, row, result)
            return
        for write, value in zip(self._writers, self._in_order(result), strict=True):
            write(batch, row, value)

    def _in_order(self, result: Any) -> Sequence[Any]:
        if isinstance(result, tuple) and len(result) == len(self._names):
            return result
        if isinstance(result, Mapping) and all(name in result for name in self._names):
            return [result[name] for name in self._names]
        if isinstance(result, Mapping):
            found = f"the keys {[*result]}"
        else:
            found = f"{len(result)} values" if isinstance(result, tuple) else "one value"
        raise TypeError(f"the stage returned {found}, but its outputs are {self._names}")


@functools.lru_cache
def _is_pending(kind: Any) -> bool:
    return hasattr(kind, "__await__") or issubclass(kind, Future)


def _finish_later(batch: _rota.Batch, pending: Any, put: Callable[[Any], None]) -> Rest:
    from rota import _later  # asyncio is slow to import

    take_result = _later.start(pending, batch)
    return lambda _: put(take_result())
