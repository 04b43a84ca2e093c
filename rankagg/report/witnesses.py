"""Witnesses, and a ledger's figures, in a few characters."""

from typing import Any

LONG_INTEGER = 10**9
_MATRICES = ("P", "p_hat")


def _compact(value: Any) -> str:
    if isinstance(value, dict):
        return witness_text(value)
    if isinstance(value, list):
        return f"[{','.join(map(_compact, value))}]"
    if isinstance(value, int) and value >= LONG_INTEGER:
        return f"{value:.3g}"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _is_square(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(row, list) and len(row) == len(value) for row in value)


def witness_text(witness: dict[str, Any] | None) -> str:
    """A case on one line. `U(x,y,z)` is the P with these entries above its diagonal, and a uniform μ is left out."""
    parts = []
    for name, value in (witness or {}).items():
        if name == "P" and _is_square(value):
            upper = [entry for i, row in enumerate(value) for entry in row[i + 1 :]]
            parts.append(f"P=U({','.join(map(_compact, upper))})")
        elif isinstance(value, dict):
            parts.append(witness_text(value))
        elif not (name == "mu" and isinstance(value, list) and len(set(map(str, value))) == 1):
            parts.append(f"{name}={_compact(value)}")
    return " ".join(parts)


def witness_parts(witness: dict[str, Any] | None) -> tuple[dict[str, list[list[str]]], str]:
    """The matrices of a case, by name and as text, and the rest of it on one line."""
    witness = witness or {}
    matrices = {
        name: [[_compact(entry) for entry in row] for row in value]
        for name, value in witness.items()
        if (name in _MATRICES or name.startswith("Q")) and value and _is_square(value)
    }
    return matrices, witness_text({name: value for name, value in witness.items() if name not in matrices})


def aligned(cells: list[list[str]], indent: str) -> list[str]:
    """The lines of a matrix, with every column as wide as the widest cell."""
    width = max(len(cell) for row in cells for cell in row)
    return [indent + "  ".join(cell.rjust(width) for cell in row) for row in cells]


def times(factor: float) -> str:
    """A headroom, such as 1.2×, 350× or 3e10×."""
    if factor < 10_000:
        return f"{factor:g}×"
    digit, _, power = f"{factor:.0e}".partition("e")
    return f"{digit}e{int(power)}×"
