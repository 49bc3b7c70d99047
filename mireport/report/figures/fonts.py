"""Installed fonts for the letters of a label that the figures' own face lacks."""

from contextlib import suppress
from functools import cache

from mireport.report.text import warn_of_missing_letters

FACE = "DejaVu Sans"


def fonts_for(letters: frozenset[str]) -> list[str]:
    from matplotlib import font_manager

    own = font_manager.get_font(font_manager.findfont(FACE))
    missing = frozenset(letter for letter in letters if letter.isalnum() and not own.get_char_index(ord(letter)))
    return _covering(missing) if missing else []


@cache
def _covering(missing: frozenset[str]) -> list[str]:
    """From the system's fonts, as matplotlib's own list misses any that were installed after it."""
    from matplotlib import font_manager

    families = []
    for path in sorted(
        font_manager.findSystemFonts(), key=lambda path: ("Sans" not in path, "Regular" not in path, path)
    ):
        with suppress(OSError, RuntimeError):  # a font that FreeType cannot read or scale
            font = font_manager.get_font(path)
            if found := {letter for letter in missing if font.get_char_index(ord(letter))}:
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing -= found
        if not missing:
            break
    warn_of_missing_letters(missing, "a figure")
    return families
