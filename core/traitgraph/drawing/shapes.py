"""The shapes that every figure is made of, in points, with y running down the page.

A figure is laid out once as a `Drawing`, and each file format only paints it. So the formats
agree, the layout holds no shared state, and a test can ask where every label is.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from traitgraph.drawing.lettering import text_width
from traitgraph.drawing.palette import INK

Point = tuple[float, float]
DASHES = (4.0, 3.0)
# Control points this far along the tangents make a cubic curve a quarter circle.
_ARC = 0.5523


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True, slots=True)
class Path:
    """`steps` are SVG's commands: M and L take one of `points`, C takes three, and Z none."""

    steps: str
    points: Sequence[Point]
    stroke: str | None = None
    fill: str | None = None
    width: float = 0.75
    dashed: bool = False


@dataclass(frozen=True, slots=True)
class Text:
    """One line, centred on `y`. Upright text reads upwards and is centred on `x`."""

    x: float
    y: float
    text: str
    size: float = 9
    colour: str = INK
    anchor: Literal["start", "middle", "end"] = "start"
    bold: bool = False
    upright: bool = False

    @property
    def lead(self) -> float:
        """The share of the line that comes before its anchor."""
        return {"start": 0.0, "middle": 0.5, "end": 1.0}[self.anchor]

    @property
    def baseline(self) -> Point:
        drop = 0.35 * self.size
        return (self.x + drop, self.y) if self.upright else (self.x, self.y + drop)

    def box(self) -> Box:
        length, half = text_width(self.text, self.size, self.bold), 0.58 * self.size
        before, after = self.lead * length, (1 - self.lead) * length
        if self.upright:
            return Box(self.x - half, self.y - after, self.x + half, self.y + before)
        return Box(self.x - before, self.y - half, self.x + after, self.y + half)


@dataclass(frozen=True, slots=True)
class Group:
    """Shapes moved together. In SVG, `tip` shows on hovering and `data` names them for scripts."""

    shapes: Sequence[Shape]
    x: float = 0
    y: float = 0
    tip: str = ""
    data: dict[str, int] = field(default_factory=dict)


Shape = Path | Text | Group


@dataclass(frozen=True)
class Drawing:
    width: float
    height: float
    shapes: Sequence[Shape]

    def at(self, x: float, y: float) -> Group:
        return Group(self.shapes, x, y)


class View(NamedTuple):
    """A figure that has not been laid out yet."""

    caption: str
    draw: Callable[[], Drawing]


def flatten(
    shapes: Sequence[Shape], x: float = 0, y: float = 0
) -> Iterator[tuple[Path | Text, float, float]]:
    """Every path and text in painting order, with the shift that its groups give it."""
    for shape in shapes:
        if isinstance(shape, Group):
            yield from flatten(shape.shapes, x + shape.x, y + shape.y)
        else:
            yield shape, x, y


def line(points: Sequence[Point], colour: str, width: float = 0.75, dashed: bool = False) -> Path:
    return Path("M" + "L" * (len(points) - 1), points, colour, None, width, dashed)


def polygon(
    points: Sequence[Point], fill: str | None, stroke: str | None = None, width: float = 0.75
) -> Path:
    return Path("M" + "L" * (len(points) - 1) + "Z", points, stroke, fill, width)


def rectangle(box: Box, fill: str | None, stroke: str | None = None, width: float = 0.75) -> Path:
    left, top, right, bottom = box
    corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
    return polygon(corners, fill, stroke, width)


def rounded(
    box: Box, radius: float, fill: str | None, stroke: str | None, width: float = 0.75
) -> Path:
    left, top, right, bottom = box
    near = radius * (1 - _ARC)
    points = [
        (left + radius, top), (right - radius, top),
        (right - near, top), (right, top + near), (right, top + radius), (right, bottom - radius),
        (right, bottom - near), (right - near, bottom), (right - radius, bottom),
        (left + radius, bottom),
        (left + near, bottom), (left, bottom - near), (left, bottom - radius), (left, top + radius),
        (left, top + near), (left + near, top), (left + radius, top),
    ]  # fmt: skip
    return Path("MLCLCLCLCZ", points, stroke, fill, width)


def dot(x: float, y: float, radius: float, fill: str, stroke: str | None = None) -> Path:
    return rounded(Box(x - radius, y - radius, x + radius, y + radius), radius, fill, stroke, 1)


def diamond(x: float, y: float, radius: float, fill: str, stroke: str | None = None) -> Path:
    corners = [(x - radius, y), (x, y - radius), (x + radius, y), (x, y + radius)]
    return polygon(corners, fill, stroke, 1)
