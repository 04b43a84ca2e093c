"""A path, an open file or standard input as bytes that can be read more than once."""

import io
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from rankagg.errors import InputError

MAX_BYTES = 4_000_000_000
BLOCK = 4_000_000
"""How many bytes are read at a time."""
_BINARY = {b"PAR1": "Parquet", b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xls"}
"""Formats by their first four bytes."""
_GZIP = b"\x1f\x8b"
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


@dataclass(frozen=True)
class Content:
    """Unless `binary` names a format, `open()` gives UTF-8 in which a line ends in a line feed."""

    name: str
    open: Callable[[], BinaryIO]
    binary: str | None = None

    def read(self, size: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(size)


def blocks(stream: BinaryIO) -> Iterator[bytes]:
    """The rest of the stream in whole lines, a few megabytes at a time."""
    while True:
        start = stream.tell()
        stream.seek(BLOCK, io.SEEK_CUR)  # find the end first, so that the block is copied only once
        size = BLOCK + len(stream.readline())
        stream.seek(start)
        block = stream.read(size)
        if not block:
            return
        yield block


def _as_text(name: str, raw: bytes) -> bytes:
    """`raw` itself if it needs no conversion."""
    if not raw.isascii():
        from charset_normalizer import from_bytes

        encodings = ["utf_8", "utf_16", "cp1252"]
        matches = from_bytes(raw, cp_isolation=encodings, threshold=float("inf"), preemptive_behaviour=False)
        # The first encoding that fits, not the likeliest text: `best()` takes a UTF-8 minus sign for cp1252.
        decoded = min(matches, key=lambda match: encodings.index(match.encoding), default=None)
        if decoded is None or raw.startswith(_GZIP):
            raise InputError(f"{name} is not text, Parquet or a workbook; unpack it, or save it as UTF-8")
        if decoded.encoding != "utf_8" or decoded.bom:
            raw = str(decoded).encode()
    if b"\r" in raw and raw.count(b"\r") > raw.count(b"\r\n"):  # some line ends in a bare carriage return
        return raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return raw


def _stays_on_disk(path: Path) -> bool:
    """Whether this is a large file of text that needs no conversion, and so need not be held in memory."""
    if not path.is_file() or path.stat().st_size <= BLOCK:
        return False
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES / 1e9:g} GB; drop the unused columns")
    with path.open("rb") as stream:
        opening = stream.peek(4)[:4]
        if opening in _BINARY or opening.startswith(_UTF16_MARKS):
            return False
        return all(_as_text(str(path), block) is block for block in blocks(stream))


def load(source: Any) -> Content:
    """The content of a path, an open file or "-"."""
    if isinstance(source, str | os.PathLike) and source != "-":
        name = str(source)
        path = Path(source)
        try:
            if _stays_on_disk(path):
                return Content(name, lambda: path.open("rb"))
            with path.open("rb") as stream:
                raw = stream.read() if path.is_file() else _read_stream(name, stream)
        except OSError as error:
            raise InputError(f"cannot read {name}: {error.strerror}") from error
    elif isinstance(source, str):
        name = "standard input"
        raw = _read_stream(name, sys.stdin.buffer)
    elif hasattr(source, "read"):
        name = "the stream"
        raw = _read_stream(name, source)
    else:
        raise InputError(f"cannot read a {type(source).__name__}; give a path, an open file or a frame")
    binary = _BINARY.get(raw[:4])
    if not binary:
        raw = _as_text(name, raw)
    if not raw or raw.isspace():
        raise InputError(f"{name} is empty")
    return Content(name, lambda: io.BytesIO(raw), binary)


def _read_stream(name: str, stream: Any) -> bytes:
    buffer = io.BytesIO()
    while part := stream.read(BLOCK):
        buffer.write(part.encode() if isinstance(part, str) else part)
        if buffer.tell() > MAX_BYTES:
            raise InputError(f"{name} is larger than the limit of {MAX_BYTES / 1e9:g} GB; drop the unused columns")
    return buffer.getvalue()
