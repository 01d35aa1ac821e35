"""A stage's source, `file.py:name` or `package.module:name`, and the object that it names."""

import functools
import importlib
import importlib.util
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from rota._errors import FailedPreconditionError, InvalidArgumentError, NotFoundError

# Processes inherit it, so an import that starts a job cannot go on doing so for ever.
_IMPORTING = "ROTA_IMPORTING"


def find(source: str, folder: str) -> Any:
    place, _, name = source.rpartition(":")
    if not place or not name:
        raise InvalidArgumentError(f"expected file.py:name or module:name, found {source!r}")
    outer = os.environ.get(_IMPORTING, "")
    key = os.path.abspath(Path(folder, place))
    if key in outer.splitlines():
        raise FailedPreconditionError(
            f'importing {place} loads its own graph; put that under `if __name__ == "__main__":`'
        )
    os.environ[_IMPORTING] = f"{outer}{key}\n"
    try:
        module = _import_file(Path(key)) if place.endswith(".py") else _import(place, Path(folder))
    finally:
        os.environ[_IMPORTING] = outer
    try:
        return functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        raise NotFoundError(f"{place} has no {name!r}") from None


def of(code: Any) -> str:
    """The source by which a worker can find a function or a class."""
    name = getattr(code, "__qualname__", "<")
    module = sys.modules.get(getattr(code, "__module__", ""))
    file = getattr(module, "__file__", None) or ""
    if "<" in name or not module or (module.__name__ == "__main__" and not os.path.isfile(file)):
        raise ValueError(
            f"a worker cannot import {code!r}; "
            "a stage must be a function or a class at the top level of a file"
        )
    is_script = module.__name__ == "__main__"
    if file.endswith(".py") and (is_script or _name_and_root(Path(file))[0] == module.__name__):
        return f"{os.path.abspath(file)}:{name}"
    return f"{module.__name__}:{name}"


def _name_and_root(path: Path) -> tuple[str, Path]:
    """A file's name as a module, and the folder around its outermost package."""
    parts = [] if path.stem == "__init__" else [path.stem]
    root = path.parent
    while root.name and (root / "__init__.py").exists():
        parts.insert(0, root.name)
        root = root.parent
    return ".".join(parts), root


def _search_in(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


def _import(name: str, folder: Path) -> ModuleType:
    _search_in(folder)
    return importlib.import_module(name)


def _is_known_as(path: Path, name: str) -> bool:
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return False
    return bool(spec and spec.origin and spec.has_location and path.samefile(spec.origin))


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise NotFoundError(f"there is no file {path}")
    name, root = _name_and_root(path)
    _search_in(root)
    if _is_known_as(path, name):
        return importlib.import_module(name)
    # Its name is taken, as by another graph's model.py.
    name = str(path).replace(".", "_")
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec
        assert spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]
