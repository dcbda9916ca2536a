"""What all pictures share: their fonts, and turning them into files."""

import io
from collections.abc import Hashable, Iterable
from functools import cache
from typing import TYPE_CHECKING, Any
from warnings import catch_warnings, filterwarnings

from jaxbn.errors import InputError, listed
from jaxbn.plots.layout import caption

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INK, GREY, BLUE, RED, ORANGE = "#1f2933", "#9aa5b1", "#2563a8", "#c2352b", "#d98100"
_FIRST_FONT = "DejaVu Sans"
_DOTS_PER_INCH, _MOST_PIXELS = 150, 12_000


def new_figure(width: float, height: float, **options: Any) -> "Figure":
    """The size is in inches. pyplot is not involved, so no window opens and no figure piles up."""
    from matplotlib.figure import Figure

    figure = Figure((width, height), **options)
    figure._repr_svg_ = lambda: rendered(figure, ".svg").decode()  # type: ignore[attr-defined]
    return figure


def rendered(figure: "Figure", ending: str) -> bytes:
    from matplotlib import rc_context

    content, dots = io.BytesIO(), min(_DOTS_PER_INCH, _MOST_PIXELS / max(figure.get_size_inches()))
    # In SVG, text stays text, and the viewer's fonts draw it.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "jaxbn"}), catch_warnings():
        filterwarnings("ignore", "Glyph .* missing")
        about = {"Date": None} if ending == ".svg" else None
        figure.savefig(content, format=ending[1:], dpi=dots, metadata=about)
    return content.getvalue()


def fonts_for(names: Iterable[Hashable]) -> tuple[list[str], list[Hashable]]:
    """Installed families that have the names' letters, and the names that none can draw."""
    from matplotlib.font_manager import fontManager

    names, families = list(names), [_FIRST_FONT]
    lacking = {ord(letter) for name in names for letter in caption(name)}
    fonts = sorted(fontManager.ttflist, key=lambda font: (font.name != _FIRST_FONT, font.name))
    for font in fonts:
        is_plain = font.style == "normal" and font.weight == 400 and "Last Resort" not in font.name
        if lacking and is_plain and (drawn := lacking & _letters_in(font.fname)):
            lacking -= drawn
            families.append(font.name)
    undrawn = [name for name in names if lacking & set(map(ord, caption(name)))]
    return [*dict.fromkeys(families), "sans-serif"], undrawn


def check_fonts(names: Iterable[Hashable]) -> None:
    if undrawn := fonts_for(names)[1]:
        raise InputError(
            f"no font that matplotlib knows can draw {listed(undrawn)}; save the picture as .svg, "
            "or install a font that has these letters"
        )


@cache
def _letters_in(path: str) -> set[int]:
    from matplotlib.ft2font import FT2Font

    try:
        return set(FT2Font(path).get_charmap())
    except (OSError, RuntimeError):  # removed since matplotlib listed it
        return set()
