"""Users' text in a picture: kept as text, cut to size, and set in a font that has its characters."""

from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from matplotlib import font_manager, rcParams
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from rich.cells import cell_len

from cartwheel.render.view.captions import wrapped


def fitted(text: str, max_width: float, size: float, bold: bool = False) -> list[str]:
    """The text wrapped into lines of at most about `max_width` points."""
    if (width := text_width(text, size, bold)) <= max_width:
        return [text] if text else []
    return wrapped(text, int(0.96 * cell_len(text) * max_width / width))


def as_text(text: str) -> dict[str, Any]:
    """The properties under which matplotlib draws `text` as it is written."""
    families = list(rcParams["font.family"])
    absent = set() if text.isascii() else set(map(ord, text)) - _characters(font_manager.findfont(FontProperties()))
    fallbacks = {_family_with(character) for character in absent - {ord("\n")}}
    return {"parse_math": False, "usetex": False, "fontfamily": families + sorted(filter(None, fallbacks))}


def text_width(text: str, size: float, bold: bool = False) -> float:
    """The text's width in points, rounded up, since letters widen as they snap to pixels."""
    return 1.04 * exact_width(text, size, bold)


def exact_width(text: str, size: float, bold: bool = False) -> float:
    return size * _width(text, tuple(as_text(text)["fontfamily"]), bold)


@lru_cache(4096)
def _width(text: str, families: tuple[str, ...], bold: bool) -> float:
    font = FontProperties(family=list(families), weight="bold" if bold else "normal", size=1)
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0])


@lru_cache(16)
def _characters(path: str) -> frozenset[int]:
    return frozenset(font_manager.get_font(path).get_charmap())


@cache
def _family_with(character: int) -> str | None:
    for name, path in _installed():
        with suppress(OSError, RuntimeError):  # removed since matplotlib listed it, or a font of bitmaps
            if font_manager.get_font(path).get_char_index(character):
                return name
    return None


@cache
def _installed() -> list[tuple[str, str]]:
    """Each family and a file of it, plain sans-serif first. Matplotlib's "Last Resort" has only placeholders."""
    manager = font_manager.fontManager
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}:
        with suppress(OSError, RuntimeError):  # matplotlib lists the system's fonts only once, on its first run
            manager.addfont(path)
    fonts = [font for font in manager.ttflist if font.style == "normal" and "Last Resort" not in font.name]
    paths = {font.name: font.fname for font in sorted(fonts, key=lambda font: font.weight == 400)}
    order = sorted(paths, key=lambda name: ("Sans" not in name, "Mono" in name, not name.endswith(" SC"), name))
    return [(name, paths[name]) for name in order]
