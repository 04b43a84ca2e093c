"""Results as plain values, for their `to_dict`."""

from typing import Any


def as_plain(value: Any) -> Any:
    """Dataclasses as dicts and tuples as lists, as JSON would give them back."""
    if hasattr(value, "__dataclass_fields__"):
        return {name: as_plain(getattr(value, name)) for name in value.__dataclass_fields__ if name[0] != "_"}
    if isinstance(value, dict):
        return {str(key): as_plain(part) for key, part in value.items()}
    return [as_plain(part) for part in value] if isinstance(value, tuple | list) else value
