"""Text with separators as a table.

polars parses all of it, the header and the body alike. It takes only strict quoting, so `_strict` first quotes what
people type, such as `12" pizza` or `a, "b"`, as the standard would.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np
import polars as pl

from rankagg.errors import InputError
from rankagg.reading import cells
from rankagg.reading.formats.sources import Content
from rankagg.reading.formats.tables import HEAD, Table, trimmed

SEPARATORS = {b"\t": "TSV", b";": "CSV with semicolons", b",": "CSV", b"|": "CSV with bars", b" ": "spaced text"}
"""Of two that are in as many lines, the earlier is likelier, since a comma is also a decimal mark."""
_DEFAULT_SHARE = 1e-9
"""Text with no separator at all is a CSV of one column."""
_LONGEST_CELL = 100_000_000
"""In bytes. A quotation mark that is still open after this much is never closed."""
_HEAD_LINES = 5000
"""Enough for the first rows, though their cells hold long prompts."""
_QUOTE = ord('"')
_QUOTED = rb'"(?:[^"]++|"")*+"'
_LINE = re.compile(rb".*")
_ROW = re.compile(rb'(?:[^"\n]++|"[^"]*+")*+\n?')
"""One row of strict text."""
_QUOTES_ALL_TEXT = re.compile(rb'(?:"[^"\n]*+"[,;\t ]?)++\r?\n(?:(?:"[^"\n]*+"|NA|[-\d.]++)[,;\t ]?)++\r?\n')
"""The first two lines as R writes them. A name would be quoted there, so a bare NA is none."""
_OPENING_COMMENTS = re.compile(rb"\A(?:\s*+[#%].*+)++")
_SPACING = re.compile(rb'(?m)("[^"]*+")|^[ \t]*+|[ \t]++(?!\r?$)()|[ \t]++')
"""Between spaces: a quoted cell, an indent, a separator, or the end of a line."""


class Delimited(Table):
    def __init__(self, content: Content, separator: bytes) -> None:
        super().__init__(content.name, SEPARATORS[separator])
        self.content = content
        self.separator = separator
        self.local = separator == b";"
        self._suspects: dict[int, list[list[bytes]]] = {}
        """By its offset, each quoted cell whose further lines are about as wide as its first, and their cells."""
        parts = {b"sep": re.escape(separator), b"quoted": _QUOTED}
        parts[b"pad"] = rb"[^\S\r\n%(sep)b]*+" % parts
        # A quoted cell of several lines, of which all but the first and the last hold a separator or nothing.
        parts[b"rows"] = rb'"[^"\n]*+\n(?:[^"\n%(sep)b]*+%(sep)b[^"\n]*+\n|\r?\n)*+[^"\n]*+"(?!")' % parts
        parts[b"start"] = rb"(?<![^\r\n%(sep)b])" % parts
        parts[b"end"] = rb"(?![^\r\n%(sep)b])" % parts
        self._regular = rb'(?:[^"]++|%(start)b(?!%(rows)b)%(quoted)b%(end)b)*+' % parts
        """Text that needs no closer look."""
        self._padded = rb"%(pad)b(%(quoted)b)%(pad)b%(end)b" % parts
        self._bare = rb"[^\r\n%(sep)b]*" % parts
        self._missing = rb"(%(quoted)b)|%(start)bNA%(end)b" % parts

    def _is_regular(self, text: bytes) -> bool:
        """Whether all of `text` is plainly `_regular`. Most text is, and NumPy tells that several times sooner."""
        if b'"' not in text:
            return True
        signs = np.frombuffer(text, np.uint8)
        quotes = np.flatnonzero(signs == _QUOTE)
        lowest_inside = np.minimum.reduceat(signs, quotes)[::2]
        if len(quotes) % 2 or (lowest_inside <= ord("\n")).any():  # a line may end inside quotation marks
            return False
        outside = signs.take(np.append(quotes[::2] - 1, quotes[1::2] + 1), mode="clip")
        return bool(np.isin(outside, list(b'"\r\n' + self.separator)).all())

    def _strict(self, text: bytes, offset: int) -> tuple[bytes, int]:
        """`text` in strict quoting, and how much of it that is. It stops before a cell whose quote is not closed."""
        if self._is_regular(text):
            return text, len(text)
        regular, padded, bare = map(re.compile, (self._regular, self._padded, self._bare))
        pieces = []
        done = 0
        while (quote := _end(regular, text, done)) < len(text):
            line = text.rfind(b"\n", done, quote) + 1
            start = max(done, line, text.rfind(self.separator, done, quote) + 1)
            pieces.append(text[done:start])
            if quoted := padded.match(text, start):
                pieces.append(quoted[1])
                done = quoted.end()
                if b"\n" in quoted[1] and self.separator in quoted[1] and b'""' not in quoted[1]:
                    self._suspect(text, start, done, offset)
                continue
            done = _end(bare, text, start)
            cell = text[start:done]
            if cell.lstrip().startswith(b'"') and cell.count(b'"') % 2:
                return b"".join(pieces), start
            pieces.append(b'"%b"' % cell.replace(b'"', b'""'))
        return b"".join([*pieces, text[done:]]), len(text)

    def _suspect(self, text: bytes, start: int, end: int, offset: int) -> None:
        """Two stray quotation marks make one valid cell of all the rows between them. Keep any that may be such."""
        before = text[text.rfind(b"\n", 0, start) + 1 : start].count(self.separator)
        after = text[end : _end(_LINE, text, end)].count(self.separator)
        # Only what is inside the quotation marks could have vanished, so the cells around them are left empty.
        lines = (self.separator * before + text[start:end].strip(b' "') + self.separator * after).splitlines()
        rows = [line.split(self.separator) for line in lines if line]
        if all(len(row) > 1 and abs(len(row) - len(rows[0])) <= 1 for row in rows):
            self._suspects[offset + start] = rows

    def check_quotes(self, is_row: Callable[[list[str]], bool]) -> None:
        for offset, rows in self._suspects.items():
            if 2 * sum(is_row(trimmed(map(bytes.decode, row))) for row in rows) >= len(rows) > 1:
                raise InputError(f"{self._line_at(offset)}: a quoted cell runs over rows; close its quotation mark")

    def _line_at(self, offset: int) -> str:
        line = 1
        for block in self.content.blocks():
            line += block.count(b"\n", 0, max(offset, 0))
            offset -= len(block)
        return f"{self.source}, line {line}"

    def _blocks(self) -> Iterator[bytes]:
        """Strict text, in whole rows."""
        started = b""  # the row that the last block ended in, up to its open cell
        rest = b""
        offset = 0
        for block in self.content.blocks():
            rest += block
            text, used = self._strict(rest, offset)
            text = started + text
            rest = rest[used:]
            offset += used
            whole = _last_row(text) if rest else len(text)
            started = text[whole:]
            if whole:
                yield self._separated(text[:whole])
            if re.match(rb"\s*%b" % _QUOTED, rest) or len(rest) > _LONGEST_CELL:
                break  # it is closed, but inside a cell, so no further block can mend it
        if rest:
            raise InputError(
                f"{self._line_at(offset)}: a quotation mark is not closed at the end of its cell; "
                'write one inside a cell as ""'
            )

    def _separated(self, text: bytes) -> bytes:
        """With one space for each run of them, if they are the separator, and no sign of a comment before a header."""
        if self.separator != b" ":
            return text
        text = _OPENING_COMMENTS.sub(lambda found: re.sub(rb"(?m)^[ \t]*[#%] +", b"", found[0]), text)
        return _SPACING.sub(lambda found: found[1] or (b"" if found[2] is None else b" "), text)

    def _width(self, text: bytes) -> int:
        return 1 + max(line.count(self.separator) for line in re.sub(rb'"[^"]*"', b"", text).split(b"\n"))

    def width(self) -> int:
        return self._shift + max(map(self._width, self._blocks()))

    def _parse(self, text: bytes, width: int) -> pl.LazyFrame:
        names = self.separator.join(b"%d" % k for k in range(width))
        return pl.scan_csv(
            b"\n".join([names, text]), separator=self.separator.decode(), infer_schema=False, truncate_ragged_lines=True
        )

    def parts(self, columns: Sequence[int]) -> Iterator[pl.LazyFrame]:
        prefix = self.separator * self._shift
        for text in self._blocks():
            if _QUOTES_ALL_TEXT.match(self.content.opening) and b"NA" in text:
                text = re.sub(self._missing, lambda found: found[1] or b'""', text)
            yield self._parse(prefix + text, max(columns) + 1).select(map(str, columns))
            prefix = b""

    @cached_property
    def _first_rows(self) -> list[list[str]]:
        # A fault is left for `parts` to report, since under a wrong separator any quote seems misplaced.
        lines = self.content.opening.split(b"\n", _HEAD_LINES)[:_HEAD_LINES]
        text, _ = self._strict(b"\n".join(lines), 0)
        text = self._separated(b"".join(row[0] for row in islice(_ROW.finditer(text), HEAD)))
        return [trimmed(row) for row in self._parse(text, self._width(text)).collect().rows()]

    @cached_property
    def _shift(self) -> int:
        """1 if the header has no cell above the rows' names, as R writes it: quoted, or above the numbers from 1."""
        header, *rows = self._first_rows or [[]]
        names = [row[0] for row in rows if len(row) == len(header) + 1]
        if len(header) < 2 or all(map(cells.is_number, header)) or not names or len(set(names)) < sum(map(bool, rows)):
            return 0
        is_numbered = names == [str(k + 1) for k in range(len(names))]
        return int(is_numbered or self.content.opening.startswith(b'"'))

    @cached_property
    def head(self) -> list[list[str]]:
        header, *rows = self._first_rows or [[]]
        return [[""] * self._shift + header, *rows]

    def place(self, row: int, unit: str = "row") -> str:
        rows = (found[0] for text in self._blocks() for found in _ROW.finditer(text) if found[0])
        line = 1 + sum(text.count(b"\n") for text in islice(rows, row))
        if unit == "line":
            return f"{self.source}, line {line}"
        if line != row + 1:  # a cell above holds a line break
            return f"{super().place(row)} (line {line})"
        return super().place(row)


def _end(pattern: re.Pattern[bytes], text: bytes, start: int) -> int:
    """Where a `pattern` that may be empty stops matching."""
    found = pattern.match(text, start)
    assert found
    return found.end()


def _last_row(text: bytes) -> int:
    """Where the unfinished row at the end of strict `text` starts."""
    start = text.rfind(b"\n")
    while text.count(b'"', start + 1) % 2:
        start = text.rfind(b"\n", 0, start)
    return start + 1


def delimited(content: Content) -> list[Table]:
    """The ways to see `content` as a table, one for each separator, likeliest first."""
    text = b"\n".join(content.opening.split(b"\n", HEAD)[:HEAD])
    # What is quoted separates nothing, and nor does the padding of a comma or of a chain such as A > B.
    text = re.sub(rb'"[^"]*"| *[>=] *|(,)[ \t]+', rb"\1x", text)
    lines = [line.strip(b" \r") for line in text.split(b"\n") if line.strip()]

    def share(pattern: bytes) -> float:
        return sum(bool(re.search(pattern, line)) for line in lines) / len(lines)

    likelihood = {separator: share(re.escape(separator)) for separator in SEPARATORS}
    likelihood[b","] = likelihood[b","] or _DEFAULT_SHARE
    # Spaces are in names, titles and prose too. They count only if most lines have them, and have nothing better.
    if likelihood[b" "] <= 1 / 2 or share(rb"[;|]|\D,|,\D") >= 1 / 2:
        del likelihood[b" "]
    elif share(rb"[\t,]") >= 1 / 2:
        likelihood[b" "] = 0
    return [Delimited(content, separator) for separator in sorted(likelihood, key=likelihood.__getitem__, reverse=True)]
