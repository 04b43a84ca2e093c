"""The rankers of a benchmark, each in a form that another process can load."""

import functools
import hashlib
import pickle
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import cloudpickle

from rankagg.algorithms.registry import PAPER_ALGORITHMS, find_algorithm
from rankagg.benchmarking.sandbox import Lost, Sandboxes, watchdog
from rankagg.benchmarking.sources import Sources
from rankagg.errors import InputError, describe, in_command, is_in_command
from rankagg.rankers.loading import label
from rankagg.rankers.processes import seed_globals
from rankagg.rankers.ranker import Ranker, RankerLike
from rankagg.rankers.sending import pickled

REFERENCES = (*PAPER_ALGORITHMS, "copeland", "bradley-terry", "win-count")
LOAD_SECONDS = 120
"""A large library may take this long to import on a busy machine."""


@dataclass(frozen=True)
class Entrant:
    name: str
    source: str | bytes
    """A built-in algorithm's name, a "module:name", or a pickle."""
    is_built_in: bool = False
    is_reference: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The keywords for `Ranker`."""
    in_command: bool = False

    @property
    def key(self) -> str:
        """It leaves out the code that the source leads to, which `Sources` follows."""
        if self.is_built_in:
            return str(self.source)
        parts = self.name, self.source, cloudpickle.dumps(dict(self.settings)), self.in_command
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    @property
    def owner(self) -> str:
        """Built-in algorithms share their processes."""
        return "" if self.is_built_in else self.key


@functools.cache
def sources() -> Sources:
    """Those of this process, which serves one ranker."""
    return Sources()


def load(entrant: Entrant) -> Ranker:
    """Only for a sandbox."""
    if entrant.is_built_in:
        return Ranker(str(entrant.source))
    sources()  # start to watch before anything is imported
    seed_globals(0)  # a module may draw as it loads
    with watchdog(LOAD_SECONDS), in_command(entrant.in_command):
        try:
            target = pickle.loads(entrant.source) if isinstance(entrant.source, bytes) else entrant.source
        except Exception as error:
            raise InputError(f"cannot load {entrant.name} in another process: {describe(error)}") from error
        ranker = Ranker(target, **entrant.settings)
    sources().so_far()  # stamp the files now, as they were loaded
    return ranker


def _loads(entrant: Entrant) -> bool:
    """Not the ranker, which may not pickle; nor None, which a sandbox takes for no answer."""
    load(entrant)
    return True


def _try_loading(entrant: Entrant, sandboxes: Sandboxes) -> None:
    try:
        sandboxes.call(entrant.owner, functools.partial(_loads, entrant), 2 * LOAD_SECONDS)
    except Lost as error:
        raise InputError(f"cannot load {entrant.name}: {error}") from error


def _enter(name: str, ranker: Any, settings: Mapping[str, Any], sandboxes: Sandboxes) -> Entrant:
    """It has been loaded once, so that a misspelt name stops the run before any work."""
    if isinstance(ranker, str) and ":" in ranker:  # only the sandbox imports it
        entrant = Entrant(name, ranker, settings=settings, in_command=is_in_command())
        _try_loading(entrant, sandboxes)
        return entrant
    plain = Ranker(ranker, **({} if find_algorithm(ranker) else settings))
    if plain.is_built_in and find_algorithm(str(plain.algorithm)) is plain.algorithm:
        return Entrant(name, str(plain.algorithm), is_built_in=True)
    sent = plain.algorithm or plain.function
    entrant = Entrant(name, pickled(sent), settings=plain.settings, in_command=is_in_command())
    try:
        _try_loading(entrant, sandboxes)
    except InputError:
        # Its module, such as a test file, may be one that no other process can import.
        home = getattr(getattr(plain.function, "func", plain.function), "__module__", "")
        entrant = replace(entrant, source=pickled(sent, {home} & sys.modules.keys()))
        _try_loading(entrant, sandboxes)
    return entrant


def _names_another_algorithm(name: str, ranker: Any) -> bool:
    return find_algorithm(name) not in (None, find_algorithm(ranker))


def entrants(
    rankers: RankerLike | Iterable[RankerLike] | Mapping[str, RankerLike],
    references: Iterable[str],
    settings: Mapping[str, Any],
    sandboxes: Sandboxes,
) -> list[Entrant]:
    """The user's rankers, then the references that are not among them. No two have one name."""
    named: list[tuple[str, Any]]
    if isinstance(rankers, Mapping):
        named = [(str(name), ranker) for name, ranker in rankers.items()]
    elif isinstance(rankers, Iterable) and not isinstance(rankers, str):
        named = [(label(ranker), ranker) for ranker in rankers]
    else:
        named = [(label(rankers), rankers)]
    known = {label(name): replace(_enter(label(name), name, {}, sandboxes), is_reference=True) for name in references}

    found: dict[str, Entrant] = {}
    for name, ranker in named:
        entrant = _enter(name, ranker, settings, sandboxes)
        if entrant.is_built_in and entrant.source == name:
            known.pop(name, None)
            found[name] = entrant
            continue
        copy = 1
        while entrant.name in found or entrant.name in known or _names_another_algorithm(entrant.name, ranker):
            copy += 1
            entrant = replace(entrant, name=f"{name} ({copy})")
        found[entrant.name] = entrant
    if not found and not known:
        raise InputError("there is no ranker to benchmark")
    return [*found.values(), *known.values()]
