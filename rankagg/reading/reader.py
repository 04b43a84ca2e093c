"""The one reader behind every command."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rankagg.errors import InputError, option
from rankagg.reading.comparisons import Comparisons, Reading, from_wins
from rankagg.reading.fields import look_alikes
from rankagg.reading.options import Options, cluster_names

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
    covariates: Sequence[str | Sequence[str]] = (),
    mirrored: str | None = None,
    unranked: str = "ignore",
    rankings: bool = False,
    ratings: str | None = None,
    lower_is_better: bool = False,
    header: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    skip_unknown: bool = False,
    keep_case: bool = False,
    keep_unused: bool = False,
) -> Comparisons:
    """Read comparisons from a file, a frame or an array.

    The usual column names are found by themselves, so most sources need no keyword. Where a keyword takes several
    names, give a sequence, or one string with commas. A source that could mean two things raises an `InputError`
    with the place and the remedy.

    - `source`: a path, "-" for standard input, an open file, a pandas or polars frame, a list of (winner, loser) or of
      records, or a square array in which entry [i, j] counts the times that i beat j. `Comparisons` pass through.
    - `items`: the two columns that name the items; "model+version" joins two columns into one name. In a table of
      rankings or ratings, the columns to read; with `ratings="rows"`, the one that names them.
    - `winner`: the column that gives the winner's name or side, or a tie. For a matrix, "rows" or "columns".
    - `scores`: in place of `winner`, the two columns of scores. With `ratings`, the columns to use.
    - `wins`: in place of `winner`, the two columns that count each side's wins, and then any that count ties.
    - `weight`: the column that says how many times each row counts, or "" if each counts once. By default it is one
      with a name such as `weight` or `count`.
    - `outcomes`: the labels in the winner column for the first item, the second and then any for a tie; "names" if it
      holds the winner's name; or, for shares of a win, a range such as "1..2", where 1 is the first item's win.
    - `cluster`: the columns, such as the voter, whose equal values mark rows that may depend on each other, or "" for
      none. By default they are those named as a question or a judge usually is, if they have two values or more.
    - `covariates`: pairs of columns of numbers, such as the lengths of the two answers. In a leaderboard, the first
      less the second enters the log-odds of the item that the row lists first.
    - `mirrored`: whether a game that appears again from the other side counts "once" or "twice".
    - `unranked`: an item that a ranking leaves out is not compared ("ignore"), or is below all the rest ("last").
    - `rankings`: whether a table in no known layout holds one ranking a row, best first.
    - `ratings`: for a table of numbers, whether it has an item in each of its "rows" or of its "columns". Each line
      across the items, such as a task or a respondent, is one ranking.
    - `lower_is_better`: whether the lower of two ratings or scores wins.
    - `header`: whether the first row of a table of rankings is a header, if its names are not known.
    - `sheet`: the name of a workbook's sheet, needed if several hold data.
    - `encoding`: that of the text, by any name that Python knows. UTF-8, UTF-16 and Western European text need none.
    - `skip_unknown`: whether to leave out, and count, the rows whose result is not understood, in place of an error.
    - `keep_case`: whether names that differ only in letter case are different items even if they never meet.
    - `keep_unused`: whether to keep the other columns of a table of pairs, so that `diagnose` can try them as clusters.

    >>> read([("Ada", "Bo"), ("Ada", "Bo"), ("Bo", "Ada")]).matrix().tolist()
    [[0.0, 2.0], [1.0, 0.0]]
    """
    options = Options.given(locals())
    if isinstance(source, Comparisons):
        options.refuse_columns("data that is not a table", "cluster")
        if cluster is None:
            return source
        return source.clustered_by(cluster_names(cluster, [clusters.column for clusters in source.clusters]))
    if _is_matrix(source) and not rankings and not ratings:
        options.refuse_columns("data that is not a table")
        data = _from_array(source)
    else:
        from rankagg.reading.layouts import read_source  # it loads polars, which an array does not need

        data = read_source(source, options, sheet, encoding)
    if lower_is_better and not ratings and data.reading.layout != "scores":
        raise InputError(
            f"{option('lower_is_better', True)} needs {option('ratings')} or two columns of scores, "
            f"but {data.reading.source} has {data.reading.summary}"
        )
    if data.ballots is None and not len(data.i):
        raise InputError(f"{data.reading.source} holds no comparison between two different items")
    return data.with_notes(look_alikes(data.items))


class Matrix(NamedTuple):
    """`values` is n by n and holds `Fraction`s. `labels` is None if the file has none."""

    labels: tuple[str, ...] | None
    values: np.ndarray


def read_matrix(source: Any, *, sheet: str | None = None, encoding: str | None = None) -> Matrix:
    """Read a square matrix of non-negative numbers or fractions such as 3/7, exactly as it stands in the file.

    - `source`: a path, "-" for standard input, or an open file. The rows and columns may have labels.
    - `sheet`, `encoding`: as in `read`.
    """
    from rankagg.reading.layouts import read_square

    return Matrix(*read_square(source, sheet, encoding))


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
    return not is_numbered_pairs and not any(isinstance(field, str) for field in first)


def _from_array(source: Any) -> Comparisons:
    fault = "an array must be a square matrix of wins, finite and not negative, or a list of (winner, loser)"
    try:
        wins = np.asarray(source, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(fault) from error
    if wins.ndim != 2 or wins.shape[0] != wins.shape[1] or not np.isfinite(wins).all() or (wins < 0).any():
        raise InputError(fault)
    return from_wins(wins, [str(k) for k in range(len(wins))], Reading("the array", "wins", "matrix", ""))
