"""The ledger as a table."""

from collections import Counter
from typing import Any

from rich.text import Text

from rankagg.checking.ledger import Ledger, Row
from rankagg.report.terminal import console, table


def _compact(value: Any) -> str:
    if isinstance(value, dict):
        return witness_text(value)
    if isinstance(value, list):
        return f"[{','.join(map(_compact, value))}]"
    if isinstance(value, int) and value >= 10**9:
        return f"{value:.3g}"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def witness_text(witness: dict[str, Any] | None) -> str:
    """A case on one line. `U(x,y,z)` is the P with these entries above its diagonal, and a uniform μ is left out."""
    parts = []
    for name, value in (witness or {}).items():
        if name == "P":
            parts.append(f"P=U({','.join(_compact(x) for i, row in enumerate(value) for x in row[i + 1 :])})")
        elif isinstance(value, dict):
            parts.append(witness_text(value))
        elif name != "mu" or len(set(map(str, value))) > 1:
            parts.append(f"{name}={_compact(value)}")
    return " ".join(parts)


def _clipped(text: str) -> str:
    return text if len(text) <= 84 else f"{text[:60]}... (whole in the JSON)"


def _verdict(row: Row) -> Text:
    if not row.as_expected:
        return Text(f"{row.verdict.upper()} (expected {row.expected})", "bold red")
    return Text(row.verdict, "green" if row.verdict == "supported" else "yellow")


def ledger_text(ledger: Ledger, *, colour: bool = False) -> str:
    """The table, what its verdicts mean, and how to replay each surprise."""
    rows = table(
        ["claim", "verdict", "cases", "trials", "witness or measurement"],
        [
            [
                row.id,
                _verdict(row),
                f"{row.cases:,}",
                f"{row.trials:,}" if row.trials else "",
                "; ".join(filter(None, [_clipped(witness_text(row.witness)), row.note])),
            ]
            for row in ledger.rows
        ],
        right=["cases", "trials"],
    )
    rows.columns[0].no_wrap = True
    counts = ", ".join(f"{n} {verdict}" for verdict, n in Counter(row.verdict for row in ledger.rows).most_common())
    surprises = [row for row in ledger.rows if not row.as_expected]
    lines = [
        "",
        f"{counts}; {f'{len(surprises)} NOT' if surprises else 'all'} as expected (seed {ledger.seed}).",
        '"supported": no counterexample in the cases shown or, for an existence claim, a confirmed witness.',
        '"refuted": the witness contradicts the statement. U(...) lists P above its diagonal; P[i,j] = Pr(j beats i).',
    ]
    for row in surprises:
        lines += ["", f"{row.id}: {row.statement}", f"  case:   {witness_text(row.witness)}", f"  {row.note}"]
        lines.append(f"  replay: {ledger.replay(row)}")
    screen = console()
    screen.no_color = not colour
    with screen.capture() as captured:
        screen.print(rows)
    return "\n".join([*(line.rstrip() for line in captured.get().splitlines()), *lines, ""])
