"""From `module:name` or `file.py:name` to the thing named, and back."""

import functools
import importlib
import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rankagg.algorithms.record import Algorithm
from rankagg.algorithms.registry import ALGORITHMS, find_algorithm
from rankagg.errors import InputError, describe
from rankagg.model.conditions import Condition, ConditionLike, as_condition

Function = Callable[..., Any]
OURS = "rankagg"


def split(spec: str) -> tuple[str, str]:
    """The module or file, and the dotted name within it."""
    place, _, name = spec.rpartition(":")
    if not place or not all(part.isidentifier() for part in name.split(".")):
        raise InputError(
            f"unknown algorithm {spec!r}: it is not MODULE:FUNCTION, FILE.py:FUNCTION or one of {', '.join(ALGORITHMS)}"
        )
    return place, name


def _module(place: str) -> Any:
    """As when Python runs a script, modules beside the file, or in the working folder, can be imported."""
    path = Path(place).resolve()
    is_file = place.endswith(".py")
    folder = str(path.parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.insert(0, folder)
    if not is_file:
        return importlib.import_module(place)
    return _run_file(path, path.read_bytes())


@functools.cache
def _run_file(path: Path, source: bytes) -> Any:
    """Like an import, it runs once, unless its `source` has changed. So two names from one file share their module."""
    name = f"_{path.stem}" if path.stem in sys.modules else path.stem  # a file must not displace a loaded module
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _named(spec: str) -> Any:
    place, name = split(spec)
    try:
        return functools.reduce(getattr, name.split("."), _module(place))
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {spec}: {describe(error)}") from error


def load(target: object) -> Any:
    """The `Algorithm` or the function that `target` names, or `target` itself if it is one."""
    found = target
    if isinstance(target, str):
        found = find_algorithm(target) or _named(target)
    if callable(found) or isinstance(found, Algorithm):
        return found
    if isinstance(target, str):
        raise InputError(f"{target} is not a function, but of type {type(found).__name__}")
    raise InputError(f"expected a function or its name, but got {target!r:.80}")


def load_condition(under: ConditionLike) -> Condition:
    """`as_condition`, which here also takes "module:name" and "file.py:name"."""
    if isinstance(under, str) and ":" in under:
        return as_condition(_named(under))
    return as_condition(under)


def import_path(function: object) -> str:
    """Its "module:name" if another process could import it, and otherwise whatever name it has."""
    module = getattr(function, "__module__", None) or ""
    name = getattr(function, "__qualname__", "")
    if module.startswith(f"{OURS}.") and getattr(sys.modules[OURS], name, None) is function:
        return f"{OURS}:{name}"
    if module != "__main__" and getattr(sys.modules.get(module), name, None) is function:
        return f"{module}:{name}"
    return name or f"<{type(function).__name__}>"


def label(target: object) -> str:
    """What the output calls a ranker or a predicate."""
    if known := find_algorithm(target):
        return known.name
    if isinstance(target, str):
        return target
    own_name = getattr(target, "name", None)
    return own_name if isinstance(own_name, str) else import_path(target)
