"""From `module:function` or `file.py:function` to the function, and to source code that finds it again."""

import functools
import importlib
import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rankagg.algorithms.registry import ALGORITHMS, name_of
from rankagg.errors import InputError

Function = Callable[..., Any]


def describe(error: BaseException) -> str:
    """One line that names an exception."""
    return f"{type(error).__name__}: {' '.join(str(error).split()):.200}".removesuffix(": ")


def _split(spec: str) -> tuple[str, str]:
    place, _, name = spec.rpartition(":")
    if not place or not all(part.isidentifier() for part in name.split(".")):
        raise InputError(f"{spec!r} is not MODULE:FUNCTION, FILE.py:FUNCTION or one of {', '.join(ALGORITHMS)}")
    return place, name


def _module(place: str) -> Any:
    """As when Python runs a script, modules beside the file, or in the working folder, can be imported."""
    path = Path(place).resolve()
    folder = str(path.parent if place.endswith(".py") else Path.cwd())
    if folder not in sys.path:
        sys.path.insert(0, folder)
    if not place.endswith(".py"):
        return importlib.import_module(place)
    spec = importlib.util.spec_from_file_location(path.stem if path.stem not in sys.modules else f"_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def load(target: str | Function) -> Function:
    """The function that `target` names, or `target` itself if it is one."""
    if callable(target):
        return target
    if not isinstance(target, str):
        raise InputError(f"expected a function or its name, but got {target!r:.80}")
    if target in ALGORITHMS:
        return ALGORITHMS[target]
    place, name = _split(target)
    try:
        function: Function = functools.reduce(getattr, name.split("."), _module(place))
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {target}: {describe(error)}") from error
    if not callable(function):
        raise InputError(f"{target} is not a function, but of type {type(function).__name__}")
    return function


def label(target: str | Function) -> str:
    """A name for `target`, which `load` accepts if another process could import the function."""
    if isinstance(target, str):
        return target
    if builtin := name_of(target):
        return builtin
    module, name = getattr(target, "__module__", None), getattr(target, "__qualname__", "")
    if module != "__main__" and getattr(sys.modules.get(module or ""), name, None) is target:
        return f"{module}:{name}"
    return name or f"<{type(target).__name__}>"


def binding(name: str, variable: str) -> tuple[list[str], str]:
    """The imports and the line of Python that give `variable` the function with this label."""
    if name in ALGORITHMS:
        return ["import rankagg as ra"], f"{variable} = ra.{ALGORITHMS[name].__name__}"
    if ":" not in name:
        if name.isidentifier():
            return [], f"{variable} = globals()[{name!r}]  # paste this test beside that function"
        return [], f"# Define `{variable}` above this test: your function has no name to import."
    place, attribute = _split(name)
    if not place.endswith(".py"):
        return ["import pkgutil"], f"{variable} = pkgutil.resolve_name({name!r})"
    first, dot, rest = attribute.partition(".")
    path = Path(place).resolve()
    found = f"runpy.run_path({str(path)!r})[{first!r}]{dot}{rest}"
    return ["import runpy", "import sys"], f"sys.path.insert(0, {str(path.parent)!r})\n{variable} = {found}"
