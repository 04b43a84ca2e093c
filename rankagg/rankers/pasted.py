"""Python source to paste: a test that finds a ranker again and calls it just as we did, or a wrapper for one."""

import ast
import inspect
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rankagg.errors import InputError
from rankagg.rankers import shapes
from rankagg.rankers.conventions import PLAYERS, THREE_COLUMNS, TWO_COLUMNS, WEIGHTED_COLUMNS, Convention
from rankagg.rankers.loading import split
from rankagg.rankers.naming import OURS, Function, is_file
from rankagg.rankers.worker import pickled

_ROWS = "games(wins, seed)"
_DISTINCT_ROWS = "games(wins > 0, seed)"
_ARGUMENTS = {
    "wins": "wins.copy()",
    "p_hat": "p_hat_of(wins)",
    "n": "len(wins)",
    "pairs": _ROWS,
    "frame": f"frame({_ROWS}, seed)",
    "battles": f"battles({_ROWS}, seed)",
    "log": f"log_of({_ROWS}, seed)",
    TWO_COLUMNS: f"*map(list, zip(*{_ROWS}))",
    THREE_COLUMNS: f"*columns({_ROWS}, seed)",
    WEIGHTED_COLUMNS: f"*columns({_DISTINCT_ROWS}, seed), weights=[float(wins[row]) for row in {_DISTINCT_ROWS}]",
}
_CALLER = """def {name}(ranker, wins, seed=0):
    wins = np.array(wins, float)
    result = {call}
    return {reading}
"""
_HELPERS: list[Function] = list(filter(inspect.isfunction, vars(shapes).values()))
_MODULES = "copy dis functools inspect linecache pickle pytest re signal sys warnings"
_IMPORTS = {
    r"\bAny\b": "from typing import Any",
    r"\bnp\.": "import numpy as np",
    r"\bSimpleNamespace\(": "from types import SimpleNamespace",
    **{rf"(?<![\w.]){module}\.\w": f"import {module}" for module in _MODULES.split()},
}
"""The import that goes with each pattern in a test's source."""


def _binding(path: str, variable: str) -> tuple[list[str], str]:
    if ":" not in path:
        if path.isidentifier():
            return [], f"{variable} = globals()[{path!r}]  # paste this test beside that function"
        return [], f"# Define `{variable}` above this test: your function has no name to import."
    place, attribute = split(path)
    if place == OURS:
        return ["import rankagg as ra"], f"{variable} = ra.{attribute}"
    if not is_file(place):
        return ["import pkgutil"], f"{variable} = pkgutil.resolve_name({path!r})"
    first, dot, rest = attribute.partition(".")
    file = Path(place).resolve()
    found = f"runpy.run_path({str(file)!r})[{first!r}]{dot}{rest}"
    return ["import runpy", "import sys"], f"sys.path.insert(0, {str(file.parent)!r})\n{variable} = {found}"


def arguments_source(convention: Convention) -> str:
    """The data in a call by `convention`, in terms of `wins` and `seed`."""
    return ", ".join(_ARGUMENTS[name] for name in convention.form)


def _value_source(value: Any) -> str:
    """An option as Python. One that is no literal, such as `np.sqrt`, has no `repr` that runs."""
    try:
        ast.literal_eval(repr(value))
    except (SyntaxError, ValueError):
        return f"pickle.loads({pickled(value, 'an option')!r})"
    return repr(value)


def keywords_source(options: Mapping[str, Any]) -> list[str]:
    return [f"{name}={_value_source(value)}" for name, value in options.items()]


def call_source(convention: Convention, arguments: str) -> str:
    """The call of `ranker` by `convention`, on the source `arguments`."""
    keywords = keywords_source(convention.options)
    if convention.size_keyword:
        keywords.insert(0, f"{convention.size_keyword}=len(wins)")
    model = f"fresh({', '.join(['ranker', *keywords])})"
    if convention.method == "fit":
        return f"fitted({model}, {arguments})"
    if convention.method == "rate":
        return f"play_teams({model}, len(wins), {arguments})"
    if convention.method:
        return f"{PLAYERS[convention.method].__name__}({', '.join(['ranker', 'len(wins)', arguments, *keywords])})"
    return f"ranker({', '.join([arguments, *keywords])})"


def caller(convention: Convention, name: str = "run_ranker", reading: str | None = None) -> str:
    """The source of `name(ranker, wins, seed)`. It calls by `convention`, and returns scores or else `reading`."""
    reading = reading or f"scores_of(result, len(wins), {convention.returns!r})"
    return _CALLER.format(name=name, call=call_source(convention, arguments_source(convention)), reading=reading)


def _import_order(line: str) -> tuple[bool, bool, str]:
    """The standard library comes first, and has no aliases."""
    return " as " in line, line.startswith("from"), line


@dataclass
class PastedTest:
    """The parts of a pytest module with one test, as they are gathered."""

    name: str
    body: list[str] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)
    helpers: list[str] = field(default_factory=list)
    """The source of each function that the body calls."""

    def bind(self, path: str, variable: str) -> None:
        """Add the lines that give `variable` the function at this `loading.import_path`."""
        imports, line = _binding(path, variable)
        self.imports += imports
        self.body.append(line)

    def add(self, lines: list[str], callers: list[str], more_helpers: Iterable[Function] = ()) -> None:
        """Add these `lines` and the `callers` that they use, with the imports and the helpers that either needs."""
        code = "\n".join([*lines, *callers])
        sources: list[str] = []
        # A helper calls only earlier ones, so one pass from the last finds them all.
        for helper in reversed([*_HELPERS, *more_helpers]):
            if re.search(rf"\b{helper.__name__}\(", code):
                sources.insert(0, re.sub(r" +# type: ignore.*", "", inspect.getsource(helper)))
                code += sources[0]
        self.imports += [line for pattern, line in _IMPORTS.items() if re.search(pattern, code)]
        self.helpers += [*sources, *callers]
        self.body += lines

    @property
    def source(self) -> str:
        header = "".join(f"{line}\n" for line in sorted(set(self.imports), key=_import_order))
        identifier = re.sub("[^0-9a-zA-Z]+", "_", self.name).strip("_").lower()
        lines = "".join(f"    {line}".rstrip() + "\n" for part in self.body for line in part.split("\n"))
        return "\n\n".join([header, *self.helpers, f"def test_{identifier}():\n{lines}"])


_ANY = '''def rank(wins):
    """wins[i, j] counts the times that item i beat item j."""
    games = [(i, j) for i, row in enumerate(wins) for j, count in enumerate(row) for _ in range(int(count))]
    result = {name}(games)  # change this line: pass the (winner, loser) pairs as it wants them
    return [result[item] for item in range(len(wins))]  # and this one: a score for each item, higher for better
'''

_NETWORKX = '''import networkx as nx


def rank(wins):
    """Each loser points to its winner, and the weight counts those games."""
    return {name}(nx.from_numpy_array(wins.T, create_using=nx.DiGraph), weight="weight")
'''

_RANKIT = """from rankit.Table import Table


def rank(battles):
    games = battles.assign(a=1.0 * (battles.winner == "model_a"), b=1.0 * (battles.winner == "model_b"))
    return {name}().rank(Table(games, col=["model_a", "model_b", "a", "b"]))
"""

_ARENA_RANK = """from arena_rank.utils.data_utils import PairDataset


def rank(battles):
    dataset = PairDataset.from_pandas(battles.astype(str))
    found = {name}(n_competitors=len(dataset.competitors)).compute_ratings_and_cis(dataset)
    columns = {{"scores": "ratings", "low": "rating_lower", "high": "rating_upper"}}
    return {{ours: dict(zip(found["competitors"], found[theirs].tolist())) for ours, theirs in columns.items()}}
"""

_ARENAKIT = """import numpy as np
from arenakit.schema import PairCounts


def rank(xs, ys, winners):
    n = max(xs + ys) + 1
    counts = np.zeros((3, n, n))  # draws, wins of x, wins of y
    np.add.at(counts, (winners, xs, ys), 1)
    return {name}(PairCounts(wf=counts[1], ws=counts[2], tt=counts[0]))
"""

_BY_PACKAGE = {"networkx": _NETWORKX, "rankit": _RANKIT, "arena_rank": _ARENA_RANK, "arenakit": _ARENAKIT}


def wrapper_source(path: str) -> str:
    """A module whose `rank` calls the ranker at this `loading.import_path`. For an unknown package it is a template."""
    place, _, name = path.rpartition(":")
    if not re.fullmatch(r"[\w.]+", name):
        name = "your_ranker"
    body = _BY_PACKAGE.get(place.partition(".")[0], "\n\n" + _ANY).format(name=name)
    module = Path(place).stem if is_file(place) else place
    if not re.fullmatch(r"[\w.]+", module):
        return body.lstrip()
    return f"from {module} import {name.partition('.')[0]}\n{body}"


class NeedsWrapper(InputError):
    """We could not call the ranker, so nothing is known about it. The message ends with a wrapper to paste."""

    @classmethod
    def because(cls, problem: str, path: str) -> "NeedsWrapper":
        """The error for this one-line `problem` with the ranker at `path`."""
        advice = "If it wants its data in another way, save this as wrapper.py and audit wrapper.py:rank"
        return cls(f"{problem}\n{advice}\n\n{wrapper_source(path).rstrip()}")
