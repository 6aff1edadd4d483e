"""Draws the chart of score against attempt as SVG. The light install has no plotting library."""

import math
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import pairwise

from emma.disclosure import grid_step
from emma.reports.chart import Point
from emma.stats.figures import Figure, digits

_WIDTH, _HEIGHT = 720, 300
_LEFT, _RIGHT, _TOP, _BOTTOM = 76, 705, 40, 255
_SCORE = 'stroke="#1f6fb2" stroke-width="1.5"'
_BAND = 'stroke="#dbe9f5" stroke-width="10"'
_BEST = 'stroke="#222" stroke-width="1.2"'
_LUCK = 'stroke="#666" stroke-width="1.8" stroke-dasharray="2 4"'
_TEST = 'stroke="#1a7f45" stroke-width="2.5"'


def draw(title: str, points: Sequence[Point], test: Figure | None) -> str:
    first, last = float(points[0]["x"] - 0.5), float(points[-1]["x"] + 0.5)
    heights: list[float] = [y for each in points for y in (*each["interval"], each["luck"])]
    heights += [test.score] if test else []
    margin = (max(heights) - min(heights)) / 20 or abs(heights[0]) / 20 or 0.05
    low, high = min(heights) - margin, max(heights) + margin

    def across(x: float) -> float:
        return round(_LEFT + (x - first) / (last - first) * (_RIGHT - _LEFT), 1)

    def up(y: float) -> float:
        return round(_BOTTOM - (y - low) / (high - low) * (_BOTTOM - _TOP), 1)

    def line(places: Iterable[tuple[float, float]], style: str, fill: str = "none") -> str:
        listed = " ".join(f"{across(x)},{up(y)}" for x, y in places)
        return f'<polyline points="{listed}" fill="{fill}" {style}/>'

    def series(key: str) -> list[tuple[float, float]]:
        return [(each["x"], each[key]) for each in points]

    marks, step = [], grid_step((high - low) / 5)
    for y in _ticks(low, high, step):
        marks.append(line([(first, y), (last, y)], 'stroke="#e6e6e6"'))
        marks.append(_text(_LEFT - 6, up(y) + 4, digits(y, step), "end"))
    for x in _ticks(first, last, max(grid_step((last - first) / 10), 1)):
        marks.append(_text(across(x), _BOTTOM + 16, f"{x:.0f}"))
    lower, upper = ([(each["x"], each["interval"][end]) for each in points] for end in (0, 1))
    band = _BAND if len(points) == 1 else 'opacity="0.8"'
    marks.append(line([*lower, *reversed(upper)], band, "#dbe9f5"))
    stairs = [(x, y) for (at, y), (to, _) in pairwise(series("best")) for x in (at, to)]
    marks += [line([*stairs, series("best")[-1]], _BEST), line(series("luck"), _LUCK)]
    marks.append(line(series("y"), _SCORE))
    for each in points:
        centre, radius = (
            f'cx="{across(each["x"])}" cy="{up(each["y"])}"',
            4.5 if each["ranked"] else 2.5,
        )
        marks.append(f'<circle {centre} r="{radius}" fill="#1f6fb2"/>')
    legend = {"Validation score": _SCORE, "95% interval": _BAND, "Best so far": _BEST}
    legend["Luck alone"] = _LUCK
    if test:
        marks.append(line([(first, test.score), (last, test.score)], _TEST))
        legend["Test score"] = _TEST
    for place, (name, style) in enumerate(legend.items()):
        x = _LEFT + 130 * place
        marks += [f'<path d="M{x} 18h18" {style}/>', _text(x + 23, 22, name, "start")]
    marks.append(_text((_LEFT + _RIGHT) / 2, _HEIGHT - 10, "Attempt"))
    marks.append(f'<g transform="rotate(-90)">{_text(-(_TOP + _BOTTOM) / 2, 16, title)}</g>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_HEIGHT}" '
        'font-family="sans-serif" font-size="12" fill="#444">'
        f'<rect width="100%" height="100%" fill="#fff"/>{"".join(marks)}</svg>'
    )


def _ticks(low: float, high: float, step: float) -> Iterator[float]:
    return (count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1))


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(text)}</text>'
