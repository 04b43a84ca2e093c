"""Python source for a test to paste: it finds a ranker again, and calls it just as we did."""

import inspect
import re
from pathlib import Path

from rankagg.rankers import shapes
from rankagg.rankers.conventions import THREE_COLUMNS, TWO_COLUMNS, WEIGHTED_COLUMNS, Convention
from rankagg.rankers.loading import OURS, split

_ROWS = "games(wins, seed)"
_DISTINCT_ROWS = "games(wins > 0, seed)"
_ARGUMENTS = {
    "wins": "wins.copy()",
    "p_hat": "ra.comparison_from_wins(wins)",
    "n": "len(wins)",
    "pairs": _ROWS,
    TWO_COLUMNS: f"*map(list, zip(*{_ROWS}))",
    THREE_COLUMNS: f"*columns({_ROWS}, seed)",
    WEIGHTED_COLUMNS: f"*columns({_DISTINCT_ROWS}, seed), weights=[float(wins[row]) for row in {_DISTINCT_ROWS}]",
}
_RUN_RANKER = """def run_ranker(ranker, wins, seed=0):
    wins = np.array(wins, float)
    result = {call}
    return scores_of(result, len(wins), {returns!r})
"""


def binding(path: str, variable: str) -> tuple[list[str], str]:
    """The imports and the Python that give `variable` the function at this `loading.import_path`."""
    if ":" not in path:
        if path.isidentifier():
            return [], f"{variable} = globals()[{path!r}]  # paste this test beside that function"
        return [], f"# Define `{variable}` above this test: your function has no name to import."
    place, attribute = split(path)
    if place == OURS:
        return ["import rankagg as ra"], f"{variable} = ra.{attribute}"
    if not place.endswith(".py"):
        return ["import pkgutil"], f"{variable} = pkgutil.resolve_name({path!r})"
    first, dot, rest = attribute.partition(".")
    file = Path(place).resolve()
    found = f"runpy.run_path({str(file)!r})[{first!r}]{dot}{rest}"
    return ["import runpy", "import sys"], f"sys.path.insert(0, {str(file.parent)!r})\n{variable} = {found}"


def _call(convention: Convention) -> str:
    """The call, in terms of `ranker`, `wins` and `seed`."""
    if convention.input == "online":
        return f"play(ranker({', '.join(convention.keywords)}), len(wins), {_ROWS})"
    arguments = [_ARGUMENTS[name] for name in convention.form]
    return f"ranker({', '.join([*arguments, *convention.keywords])})"


def calling_code(convention: Convention) -> tuple[list[str], list[str]]:
    """The imports and functions of a test, the last of which is `run_ranker(ranker, wins, seed)`."""
    call = _call(convention)
    used = [helper for helper in (shapes.games, shapes.columns, shapes.play) if f"{helper.__name__}(" in call]
    imports = ["from typing import Any", "import numpy as np"]
    if shapes.columns in used:
        imports.append("import sys")
    if convention.input == "p-hat":
        imports.append("import rankagg as ra")
    helpers = [inspect.getsource(helper) for helper in (*used, shapes.scores_of)]
    return imports, [*helpers, _RUN_RANKER.format(call=call, returns=convention.returns)]


def _import_order(line: str) -> tuple[bool, bool, str]:
    """The standard library comes first, and has no aliases."""
    return " as " in line, line.startswith("from"), line


def pytest_source(name: str, body: list[str], imports: list[str], helpers: list[str]) -> str:
    """The source of a pytest module with one test."""
    header = "".join(f"{line}\n" for line in sorted(set(imports), key=_import_order))
    identifier = re.sub("[^0-9a-zA-Z]+", "_", name).strip("_").lower()
    lines = "".join(f"    {line}\n" for part in body for line in part.split("\n"))
    return "\n\n".join([header, *helpers, f"def test_{identifier}():\n{lines}"])
