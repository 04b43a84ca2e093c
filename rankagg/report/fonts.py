"""Names in any script, drawn with whichever installed fonts have their letters."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache

import matplotlib
from anyascii import anyascii
from matplotlib import font_manager

from rankagg.report.terminal import console, inert
from rankagg.wording import listed

_DEFAULT = "DejaVu Sans"
"""It comes with Matplotlib, and has Latin, Greek, Cyrillic, Arabic and Hebrew."""
_PLACEHOLDERS = "Last Resort"
"""Such a font claims every letter, and draws a box for it."""


def _lacking(path: str, letters: Iterable[str]) -> set[str]:
    font = font_manager.get_font(path)
    return {letter for letter in letters if letter.isprintable() and not font.get_char_index(ord(letter))}


@cache
def _installed() -> list[font_manager.FontEntry]:
    """The upright fonts of usual weight, those without serifs first."""
    manager = font_manager.fontManager
    known = {font.fname for font in manager.ttflist}
    for path in set(font_manager.findSystemFonts()) - known:  # Matplotlib lists them only when it first runs
        with suppress(RuntimeError, OSError, NotImplementedError):  # it cannot draw every kind of font
            manager.addfont(path)
    upright = [font for font in manager.ttflist if font.style == "normal" and _PLACEHOLDERS not in font.name]
    return sorted(upright, key=lambda font: ("Sans" not in font.name, font.weight != 400, font.name))


def _families(letters: Iterable[str]) -> tuple[list[str], set[str]]:
    """The font families to try in turn, and the `letters` that none of them has."""
    families = [_DEFAULT]
    lacking = _lacking(font_manager.findfont(_DEFAULT), letters)
    for font in _installed() if lacking else []:
        with suppress(RuntimeError, OSError):  # it was removed after Matplotlib listed it
            still_lacking = _lacking(font.fname, lacking)
            if still_lacking != lacking:
                families.append(font.name)
                lacking = still_lacking
        if not lacking:
            break
    return families, lacking


@cache
def _say_once(fault: str) -> None:
    console(stderr=True).print(inert(f"{fault} Install a font for the script, such as Noto Sans."), soft_wrap=True)


def _stays_text(kind: str) -> bool:
    return kind == "svg" and matplotlib.rcParams["svg.fonttype"] == "none"


@contextmanager
def legible(names: Iterable[str], kind: str) -> Iterator[Callable[[str], str]]:
    """Draw a figure that shows these `names`, and save it in the format `kind`, within this block.

    It gives a function that spells in Latin letters whatever no installed font has. An SVG that leaves its text to the
    viewer's fonts needs none of that.
    """
    names = list(names)
    families, lacking = _families(set().union(*names))
    if _stays_text(kind):
        lacking = set()
    if spelled := [name for name in names if not lacking.isdisjoint(name)]:
        _say_once(f"No installed font can draw {listed(spelled, 3)}, so the plot spells that in Latin letters.")
    latin = {ord(letter): anyascii(letter) or f"U+{ord(letter):04X}" for letter in lacking}
    with matplotlib.rc_context({"font.family": [*families, "sans-serif"]}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # of an SVG, which is only measured with our fonts
        yield lambda text: text.translate(latin)
