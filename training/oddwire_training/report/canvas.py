"""The look that all charts share, and how one becomes an image in the page."""

from base64 import b64encode
from collections.abc import Callable
from functools import wraps
from io import BytesIO
from typing import Any, Concatenate, ParamSpec

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, MUTED, ORDINARY, SUSPECT = "#1c2530", "#667180", "#4a7fb5", "#d1552e"

_MARGINS_IN = (0.62, 0.5, 0.2, 0.12)
"""Left, bottom, right and top. Fixed, because measuring the labels doubles the time."""

_STYLE: dict[str, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "oddwire",
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 9.5,
    "text.parse_math": False,
    "text.color": MUTED,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": "#c5ccd6",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#edf0f4",
    "xtick.color": "#c5ccd6",
    "ytick.color": "#c5ccd6",
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "lines.linewidth": 1.5,
}

_Given = ParamSpec("_Given")


def chart(
    width_in: float, height_in: float
) -> Callable[[Callable[Concatenate[Axes, _Given], None]], Callable[_Given, str]]:
    """Turn a function that draws on axes into one that returns an SVG data address."""
    left, bottom, right, top = _MARGINS_IN
    box = (
        left / width_in,
        bottom / height_in,
        1 - (left + right) / width_in,
        1 - (bottom + top) / height_in,
    )

    def decorate(draw: Callable[Concatenate[Axes, _Given], None]) -> Callable[_Given, str]:
        @wraps(draw)
        def drawn(*args: _Given.args, **kwargs: _Given.kwargs) -> str:
            with matplotlib.style.context(["default", _STYLE]):
                figure, image = Figure((width_in, height_in)), BytesIO()
                draw(figure.add_axes(box), *args, **kwargs)
                figure.savefig(image, format="svg", metadata={"Date": None})
            return f"data:image/svg+xml;base64,{b64encode(image.getvalue()).decode()}"

        return drawn

    return decorate
