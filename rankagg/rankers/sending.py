"""A ranker as bytes that another process can load."""

import sys
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import cloudpickle

from rankagg.errors import InputError, describe
from rankagg.rankers.loading import label


def pickled(ranker: Any, by_value: Iterable[str] = ()) -> bytes:
    """The functions of the modules in `by_value` travel as code, and not as names."""
    with ExitStack() as undo:
        for name in set(by_value) - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        try:
            return bytes(cloudpickle.dumps(ranker))
        except Exception as error:
            raise InputError(
                f"cannot send {label(ranker)} to a worker ({describe(error)}): name it as FILE.py:FUNCTION"
            ) from error
