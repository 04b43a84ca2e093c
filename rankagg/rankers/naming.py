"""From `module:name` or `file.py:name` to the thing named. An audit's worker imports this, so it stands alone."""

import functools
import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from rankagg.errors import InputError, describe

Function = Callable[..., Any]
OURS = "rankagg"


def is_spec(text: str) -> bool:
    """Whether `text` has the form `module:name` or `file.py:name`."""
    place, _, name = text.rpartition(":")
    return bool(place) and all(part.isidentifier() for part in name.split("."))


def is_file(place: str) -> bool:
    """Whether the part of a spec before its colon is a file, and not a module."""
    return place.lower().endswith(".py")


def _module(place: str) -> Any:
    """As when Python runs a script, modules beside the file, or in the working folder, can be imported."""
    path = Path(place).resolve()
    folder = str(path.parent if is_file(place) else Path.cwd())
    if folder not in sys.path:
        sys.path.insert(0, folder)
    if not is_file(place):
        return importlib.import_module(place)
    return _run_file(path, path.read_bytes())


@functools.cache
def _run_file(path: Path, source: bytes) -> Any:
    """Like an import, it runs once, unless its `source` has changed. So two names from one file share their module."""
    name = path.stem
    while name in sys.modules:  # a file must not displace a loaded module
        name = f"_{name}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    try:
        # An import would trust old bytecode, if the file was edited within a second and kept its size.
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except BaseException:
        sys.modules.pop(name, None)  # or a later import would find the half that ran
        raise
    return module


def named(spec: str) -> Any:
    """The thing that `spec` names."""
    place, _, name = spec.rpartition(":")
    try:
        return functools.reduce(getattr, name.split("."), _module(place))
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {spec}: {describe(error)}") from error


def can_rank(found: object) -> bool:
    """Whether `found` is a function, a class, an estimator or a rating model."""
    return callable(found) or hasattr(found, "fit") or hasattr(found, "rate")


def not_a_ranker(spec: str, found: object) -> InputError:
    """The error for a `spec` that names something, `found`, which cannot rank."""
    return InputError(f"{spec} is not a function, but of type {type(found).__name__}")
