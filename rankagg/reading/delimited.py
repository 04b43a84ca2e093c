"""Text with separators as a table. polars parses all of it, the header and the body alike."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np
import polars as pl

from rankagg.errors import InputError
from rankagg.reading import fields
from rankagg.reading.tables import HEAD, Content, RawTable, trimmed

SEPARATORS = {b"\t": "TSV", b";": "CSV with semicolons", b",": "CSV", b"|": "CSV with bars", b" ": "spaced text"}
"""Of two that are in as many lines, the earlier is likelier, since a comma is also a decimal mark."""
_QUOTED = rb'"(?:[^"]++|"")*+"'
_ROW = re.compile(rb'(?:[^"\n]++|"[^"]*+")*+\n?')
"""One row of strict text."""
_QUOTES_ALL_TEXT = re.compile(rb'(?:"[^"\n]*+"[,;\t ]?)++\r?\n(?:(?:"[^"\n]*+"|NA|[-\d.]++)[,;\t ]?)++\r?\n')
"""The first two lines as R writes them. A name would be quoted there, so a bare NA is none."""
_OPENING_COMMENTS = re.compile(rb"\A(?:\s*+[#%].*+)++")
_SPACING = re.compile(rb'(?m)("[^"]*+")|^[ \t]*+|[ \t]++(?!\r?$)()|[ \t]++')
"""Between spaces: a quoted field, an indent, a separator, or the end of a line."""
_NOT_CLOSED = 'a quotation mark is not closed at the end of its field; write one inside a field as ""'


class Delimited(RawTable):
    def __init__(self, content: Content, separator: bytes) -> None:
        super().__init__(content.name, SEPARATORS[separator], separator=separator, local=separator == b";")
        self.content = content
        parts = {b"sep": re.escape(separator), b"quoted": _QUOTED}
        parts[b"pad"] = rb"[^\S\r\n%(sep)b]*+" % parts
        parts[b"start"] = rb"(?<![^\r\n%(sep)b])" % parts
        parts[b"end"] = rb"(?![^\r\n%(sep)b])" % parts
        self._with_quote = (
            rb'%(start)b(?:%(pad)b(?P<quoted>%(quoted)b)%(pad)b%(end)b|%(pad)b(?P<unclosed>"(?s:.*))'
            rb'|[^"\r\n%(sep)b]++"[^\r\n%(sep)b]*+)' % parts
        )
        self._missing = rb"(%(quoted)b)|%(start)bNA%(end)b" % parts

    def _strict(self, text: bytes) -> tuple[bytes, bytes, list[list[int]]]:
        """`text` quoted as polars needs it, up to a field that is not closed; the rest; and fields of several lines.

        People type `a, "b"` and `12" pizza`, which the standard would write as `a,"b"` and `"12"" pizza"`.
        """
        if b'"' not in text:
            return text, b"", []
        signs = np.frombuffer(text, np.uint8)
        quotes = np.flatnonzero(signs == ord('"'))
        outside = signs.take(np.append(quotes[::2] - 1, quotes[1::2] + 1), mode="clip")
        if not outside.tobytes().translate(None, delete=b'"\r\n' + self.separator):  # most text is strict already
            end = quotes[-1] if len(quotes) % 2 else len(text)
            has_break = np.minimum.reduceat(signs, quotes)[:-1:2] <= ord("\n")
            pairs = quotes[: len(quotes) // 2 * 2].reshape(-1, 2).compress(has_break, 0)
            # Whoever doubles a quotation mark leaves none astray.
            is_single = (signs.take(pairs + np.array([-1, 1]), mode="wrap") != ord('"')).all(1)
            return text[:end], text[end:], pairs[is_single].tolist()
        rest = []

        def requoted(field: re.Match[bytes]) -> bytes:
            if field["unclosed"]:
                rest.append(field["unclosed"])
                return b""
            return field["quoted"] or b'"%b"' % field[0].replace(b'"', b'""')

        text, _, spans = self._strict(re.sub(self._with_quote, requoted, text))
        return text, b"".join(rest), spans

    def _strays(self, text: bytes, spans: list[list[int]]) -> Iterator[int]:
        """The starts of those `spans` in which two stray quotation marks make one valid field of several rows."""
        separators = max(map(len, self.head)) - 1
        known = {field.encode() for row in self.head for field in row if field}
        for start, end in spans:
            if text[text.rfind(b"\n", 0, end) + 1 : text.find(b"\n", end)].count(self.separator) == separators:
                lines = [line.split(self.separator) for line in text[start + 1 : end].splitlines() if line]
                if 2 * sum(len(known.intersection(line)) > 1 for line in lines) >= len(lines) > 1:
                    yield start

    def _fault(self, blocks: int, after: bytes, fault: str) -> InputError:
        """The error for a `fault` that has this text `after` it, to the end of so many `blocks`."""
        lines = sum(block.count(b"\n") for block in islice(self.content.blocks(), blocks))
        line = 1 + lines - after.count(b"\n")
        return InputError(f"{self.source}, line {line}: {fault}")

    def _blocks(self) -> Iterator[bytes]:
        """Strict text, in whole rows."""
        started = rest = b""  # the row that the last block ended in, up to its open field; and that field
        for count, block in enumerate(self.content.blocks(), 1):
            text, rest, spans = self._strict(started + rest + block)
            # No further block can mend a field that is closed too early, or one that is still open after 100 MB.
            if re.match(_QUOTED, rest) or len(rest) > 100_000_000:
                raise self._fault(count, rest, _NOT_CLOSED)
            for start in self._strays(text, spans):
                raise self._fault(count, text[start:] + rest, "a quoted field runs over rows; close it")
            whole = _last_row(text) if rest else len(text)
            started = text[whole:]
            if whole:
                yield self._separated(text[:whole])
        if rest:
            raise self._fault(count, rest, _NOT_CLOSED)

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
        lines = self.content.opening.split(b"\n", 5000)[:5000]  # enough, though the fields hold long prompts
        text = self._strict(b"\n".join(lines))[0]
        text = self._separated(b"".join(row[0] for row in islice(_ROW.finditer(text), HEAD)))
        return [trimmed(row) for row in self._parse(text, self._width(text)).collect().rows()] or [[]]

    @cached_property
    def _shift(self) -> int:
        """1 if the header has no field above the rows' names, as R writes it: quoted, or above the numbers from 1."""
        header, *rows = self._first_rows
        names = [row[0] for row in rows if len(row) == len(header) + 1]
        if len(header) < 2 or all(map(fields.is_number, header)) or not names or len(set(names)) < sum(map(bool, rows)):
            return 0
        is_numbered = names == [str(k + 1) for k in range(len(names))]
        return int(is_numbered or self.content.opening.startswith(b'"'))

    @cached_property
    def head(self) -> list[list[str]]:
        header, *rows = self._first_rows
        return [[""] * self._shift + header, *rows]

    def place(self, row: int) -> str:
        rows = (found[0] for text in self._blocks() for found in _ROW.finditer(text) if found[0])
        line = 1 + sum(text.count(b"\n") for text in islice(rows, row))
        return super().place(row) + (f" (line {line})" if line != row + 1 else "")  # a field may hold line breaks


def _last_row(text: bytes) -> int:
    """Where the unfinished row at the end of strict `text` starts."""
    end = len(text)
    quotes = 0
    while (start := text.rfind(b"\n", 0, end)) >= 0 and (quotes := quotes + text.count(b'"', start, end)) % 2:
        end = start
    return start + 1


def delimited(content: Content) -> list[RawTable]:
    """The ways to see `content` as a table, one for each separator, likeliest first."""
    text = b"\n".join(content.opening.split(b"\n", HEAD)[:HEAD])
    # What is quoted separates nothing, and nor does the padding of a comma or of a chain such as A > B.
    text = re.sub(rb'"[^"]*"|(?<! ) *+-?[>=] *|(,)[ \t]+', rb"\1x", text)
    lines = [line.strip(b" \r") for line in text.split(b"\n") if line.strip()]

    def share(pattern: bytes) -> float:
        return sum(bool(re.search(pattern, line)) for line in lines) / max(len(lines), 1)

    likelihood = {separator: share(re.escape(separator)) for separator in SEPARATORS}
    likelihood[b","] += 1e-9 * (not likelihood[b","])  # text with no separator at all is a CSV of one column
    # Spaces are in names, titles and prose too. They count only if most lines have them, and have nothing better.
    if likelihood[b" "] <= 1 / 2 or share(rb"[;|]|\D,|,\D") >= 1 / 2:
        del likelihood[b" "]
    elif share(rb"[\t,]") >= 1 / 2:
        likelihood[b" "] = 0
    return [Delimited(content, separator) for separator in sorted(likelihood, key=likelihood.__getitem__, reverse=True)]
