"""A result's figures, as files or for matplotlib. Any thread may call this."""

from typing import TYPE_CHECKING, Literal, get_args

from traitgraph.drawing.emphasis import Emphasis, emphasise
from traitgraph.drawing.shapes import View
from traitgraph.drawing.svg import to_svg
from traitgraph.errors import InputError
from traitgraph.methods import METHODS
from traitgraph.result import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Format = Literal["svg", "png", "pdf"]


def figures(result: Result) -> dict[str, View]:
    """The result's figures by name, the main one first."""
    return METHODS[result.kind].figures(result)


def views(result: Result) -> list[str]:
    """The names that `render_figure` takes as `view`, the default first."""
    return list(figures(result))


def render_figure(
    result: Result, format: Format, view: str | None = None, emphasis: Emphasis | None = None
) -> bytes:
    """One figure of a result, as the contents of a file.

    Parameters
    ----------
    result
        The result of any method.
    format
        `svg`, `png` or `pdf`.
    view
        One of `result.views()` or, for a network, `trait:NAME` for that trait's neighbourhood.
        By default the main figure.
    emphasis
        Nodes and edges to leave out or to fade, as the web page's filters do.

    Examples
    --------
    >>> Path("network.pdf").write_bytes(tg.render_figure(network.result, "pdf"))
    """
    if format not in get_args(Format):
        raise InputError("unknown_format", f"A figure is svg, png or pdf, not {format!r}.")
    caption, draw = _chosen(result, view)
    drawing = emphasise(draw(), emphasis) if emphasis else draw()
    if format == "svg":
        return to_svg(drawing, caption).encode()
    from traitgraph.drawing.painting import paint

    return paint(drawing, format)


def plot(result: Result, view: str | None = None) -> Figure:
    """What `result.plot(view)` calls."""
    from traitgraph.drawing.painting import as_figure

    return as_figure(_chosen(result, view).draw())


def _chosen(result: Result, view: str | None) -> View:
    detail = METHODS[result.kind].detail_figure
    if view and detail and (found := detail(result, view)):
        return found
    available = figures(result)
    if view is not None and view not in available:
        choices = ", ".join(available)
        raise InputError(
            "unknown_view", f"This result has no figure {view[:100]!r}. It has: {choices}."
        )
    return available[view or next(iter(available))]
