"""Writes the probe test's results as a CSV file and as a chart."""

import csv
import io
from collections.abc import Sequence

import plotly.graph_objects as go
from msgspec.structs import astuple
from plotly.subplots import make_subplots

from emma.metrics import get_metric
from emma.probe.boards import BOARDS
from emma.probe.suite import MatchResult

_COLOURS = dict(zip(BOARDS, ("#d55e00", "#e69f00", "#cc79a7", "#0072b2"), strict=True))
_SYMBOLS = dict(zip(BOARDS, ("x", "triangle-up", "triangle-down", "circle"), strict=True))


def as_csv(rows: Sequence[MatchResult]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [MatchResult.__struct_fields__, *map(astuple, rows)]
    )
    return text.getvalue()


def line_name(row: MatchResult) -> str:
    return f"{row.strategy} ({'honest, ' if row.honest else ''}{row.aim})"


def as_html(rows: Sequence[MatchResult]) -> str:
    """Return a page, which needs no network, with one panel for each metric."""
    panels = {row.metric: [r for r in rows if r.metric == row.metric] for row in rows}
    heights = [len(set(map(line_name, panel))) + 1 for panel in panels.values()]
    total = 24 * sum(heights) + 70 * len(panels)
    figure = make_subplots(
        rows=len(panels),
        row_heights=heights,
        vertical_spacing=70 / total,
        subplot_titles=[get_metric(metric).title for metric in panels],
    )
    for place, panel in enumerate(panels.values(), 1):
        for board in BOARDS:
            played = [row for row in panel if row.venue == board]
            figure.add_trace(_trace(board, played, legend=place == 1), row=place, col=1)
        names = list(dict.fromkeys(map(line_name, panel)))
        figure.update_yaxes(categoryarray=names[::-1], dtick=1, row=place, col=1)
    figure.update_xaxes(zerolinecolor="#444")
    figure.update_layout(
        title="How far the board overstates the reserve, with 95% intervals. Zero is true.",
        template="plotly_white",
        height=total + 150,
    )
    page: str = figure.to_html(config={"displaylogo": False, "showSendToCloud": False})
    return page


def _trace(board: str, rows: Sequence[MatchResult], *, legend: bool) -> go.Scatter:
    return go.Scatter(
        name=board,
        legendgroup=board,
        showlegend=legend,
        mode="markers",
        x=[row.overstated for row in rows],
        y=[line_name(row) for row in rows],
        error_x={"array": [1.96 * row.overstated_error for row in rows], "width": 0},
        marker={"color": _COLOURS[board], "symbol": _SYMBOLS[board], "size": 9},
        text=[f"{row.refused:.0%} refused, {row.labels_read:.0f} labels read" for row in rows],
    )
