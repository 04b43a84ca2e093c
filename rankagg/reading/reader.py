"""The one reader behind every command.

>>> import io
>>> data = read(io.StringIO("winner,loser\\nAda,Bo\\nAda,Bo\\nBo,Ada"))
>>> data.items, data.matrix().tolist()
(('Ada', 'Bo'), [[0.0, 2.0], [1.0, 0.0]])
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rankagg.errors import InputError, option
from rankagg.reading import cells
from rankagg.reading.comparisons import Comparisons, from_wins
from rankagg.reading.options import UNRANKED, Choices, cluster_names
from rankagg.reading.spellings import look_alikes

Columns = str | Sequence[str] | None


def read(
    source: Any,
    *,
    items: Columns = None,
    winner: str | None = None,
    scores: Columns = None,
    wins: Columns = None,
    weight: str | None = None,
    outcomes: Columns = None,
    cluster: str | None = None,
    unranked: str = "ignore",
    rankings: bool = False,
    header: bool | None = None,
    sheet: str | None = None,
    skip_unknown: bool = False,
    keep_case: bool = False,
) -> Comparisons:
    """Read comparisons from a file, a frame or an array.

    The usual column names are found by themselves, so most sources need no keyword. Where a keyword takes several
    names, give a sequence, or one string with commas.

    Parameters
    ----------
    source
        A path, "-" for standard input, an open file, a pandas or polars frame, a list of (winner, loser) or of
        records, or a square array in which entry [i, j] counts the times that i beat j. `Comparisons` are returned as
        they are.
    items
        The two columns that name the items. "model+version" joins two columns into one name.
    winner
        The column that gives the winner's name or side, or a tie.
    scores
        In place of `winner`, the two columns of scores. The higher wins.
    wins
        In place of `winner`, the two columns that count each side's wins, and optionally those that count ties.
    weight
        The column that says how many times each row counts, or "" for none. By default it is one with a name such as
        `weight` or `count`.
    outcomes
        The labels in the winner column for the first item, the second and then any for a tie; "names" if that column
        holds the winner's name; or, for shares of a win, a range such as "1..2", where 1 is the first item's win.
    cluster
        A column, such as the voter, whose equal values mark rows that may depend on each other; several, with commas;
        or "" for none. By default they are those named as a question, prompt, judge, worker or voter usually is, if
        they have 10 values or more.
    unranked
        An item that a ranking leaves out is not compared ("ignore"), or is below all the rest ("last").
    rankings
        Whether a table in no known layout holds one ranking a row, best first.
    header
        Whether the first row of a table of rankings names the columns. By default the rows decide.
    sheet
        The name of a workbook's sheet, needed if several hold data.
    skip_unknown
        Whether to leave out, and count, the rows whose outcome is missing or not understood, in place of an error.
    keep_case
        Whether names that differ only in letter case are different items. By default they are one, unless they meet.

    Raises
    ------
    InputError
        If the source cannot be read, or could mean two things. The message has the place and the remedy.
    """
    if unranked not in UNRANKED:
        raise InputError(f"unranked must be {' or '.join(map(repr, UNRANKED))}, not {unranked!r}")
    if sum(result is not None for result in (winner, scores, wins)) > 1:
        raise InputError(f"give only one of {option('winner')}, {option('scores')} and {option('wins')}")
    chosen = Choices(
        items=_two_columns("items", items),
        winner=winner,
        scores=_two_columns("scores", scores),
        wins=_two_columns("wins", wins, or_more=True),
        weight=weight,
        outcomes=_split(outcomes),
        cluster=cluster,
        unranked=unranked,
        header=header,
        skip_unknown=skip_unknown,
        keep_case=keep_case,
    )
    if isinstance(source, Comparisons):
        chosen.refuse_columns("data that is not a table", but="cluster")
        if cluster is None:
            return source
        return source.clustered_by(cluster_names(cluster, [clusters.column for clusters in source.clusters]))
    if _is_matrix(source) and not rankings:
        chosen.refuse_columns("data that is not a table")
        data = _from_array(source)
    else:
        from rankagg.reading.recognition import read_source  # it loads polars, which an array does not need

        data = read_source(source, chosen, sheet, rankings)
    if data.ballots is None and not len(data.i):
        raise InputError(f"{data.reading.source} holds no comparison between two different items")
    return data.with_notes(look_alikes(data.items))


class Matrix(NamedTuple):
    """`values` is n by n and holds `Fraction`s. `labels` is None if the file has none."""

    labels: tuple[str, ...] | None
    values: np.ndarray


def read_matrix(source: Any, *, sheet: str | None = None) -> Matrix:
    """Read a square matrix of non-negative numbers or fractions such as 3/7, exactly as it stands in the file.

    Parameters
    ----------
    source
        A path, "-" for standard input, or an open file. The rows and columns may have labels.
    sheet
        The name of a workbook's sheet, needed if several hold data.

    Raises
    ------
    InputError
        If the source holds no such matrix. The message has the place.
    """
    from rankagg.reading import matrices
    from rankagg.reading.recognition import find_square

    square = find_square(source, sheet)
    return Matrix(tuple(square.labels) if square.labels else None, matrices.exact_entries(square))


def _split(value: Columns) -> tuple[str, ...]:
    if value is None:
        return ()
    return tuple(cells.name(str(part)) for part in (value.split(",") if isinstance(value, str) else value))


def _two_columns(keyword: str, value: Columns, *, or_more: bool = False) -> tuple[str, ...]:
    names = _split(value)
    if value is None or len(names) == 2 or (or_more and len(names) > 2):
        return names
    raise InputError(f"{option(keyword)} takes two column names, as {option(keyword, 'A,B')}; got {value!r}")


def _is_matrix(source: Any) -> bool:
    """Whether `source` is meant as an array of wins, and not as rows of names."""
    if isinstance(source, np.ndarray):
        return source.ndim != 2 or source.dtype.kind != "U"
    if not isinstance(source, list | tuple):
        return False
    first = source[0] if source else []
    if not isinstance(first, list | tuple):
        return not isinstance(first, dict)
    is_numbered_pairs = isinstance(first, tuple) and len(first) == 2 and len(source) != 2
    return not is_numbered_pairs and not any(isinstance(cell, str) for cell in first)


def _from_array(source: Any) -> Comparisons:
    fault = "an array must be a square matrix of wins, finite and not negative, or a list of (winner, loser)"
    try:
        wins = np.asarray(source, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(fault) from error
    if wins.ndim != 2 or wins.shape[0] != wins.shape[1] or not np.isfinite(wins).all() or (wins < 0).any():
        raise InputError(fault)
    return from_wins(wins, [str(k) for k in range(len(wins))], "the array", "wins", notes=[])
