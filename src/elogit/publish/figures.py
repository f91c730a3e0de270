"""Rendering a chapter's figure in every format, through the disk cache."""

from collections.abc import Sequence
from typing import NamedTuple

import matplotlib as mpl
from matplotlib.font_manager import fontManager

from elogit.caching.experiments import memoize
from elogit.games.csv_export import format_csv
from elogit.plotting.figure_data import extract_figure_data
from elogit.plotting.layout import Panel, build_figure, render_figure

CSV_DIGITS = 8


class RenderedFigure(NamedTuple):
    """A figure for a wide page and for a phone, its `width` in CSS pixels, and its data."""

    wide_svg: str
    narrow_svg: str
    png: bytes
    width: int
    csv: str


def render_cached_figure(panels: Sequence[Panel], title: str, height: float) -> RenderedFigure:
    """Render the panels, unless the cache has them with the same code, data, settings and fonts."""
    # Reading the backend through `rcParams` would import pyplot.
    settings = {key: value for key, value in dict.items(mpl.rcParams) if key != "backend"}
    fonts = sorted(font.fname for font in fontManager.ttflist)
    return memoize(_render_panels)(panels, title.encode(), height, repr((settings, fonts)).encode())


def _render_panels(
    panels: Sequence[Panel], title: bytes, height: float, _environment: bytes
) -> RenderedFigure:
    """Render the panels. Text is passed as bytes, which the cache never takes for a file name."""
    wide, narrow = (
        build_figure(panels, title.decode(), height=height, narrow=is_narrow)
        for is_narrow in (False, True)
    )
    return RenderedFigure(
        wide_svg=render_figure(wide).decode(),
        narrow_svg=render_figure(narrow).decode(),
        png=render_figure(wide, "png"),
        width=round(100 * wide.get_figwidth()),
        csv=format_csv(extract_figure_data(wide), CSV_DIGITS),
    )
