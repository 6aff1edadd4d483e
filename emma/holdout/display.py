"""How a `Holdout`'s history, chart and memo look in Jupyter and in a terminal."""

import os
import textwrap
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from html import escape
from pathlib import Path
from typing import Any

from emma import rules
from emma.errors import Reason
from emma.guard.cap import allowance
from emma.holdout.drawing import draw
from emma.holdout.state import Result, State
from emma.metrics import higher_is_better, score_title
from emma.problems import printable
from emma.reports.chart import Point, point, progress_of
from emma.reports.memo import FRESH_ROWS_FORMULA, Memo
from emma.spec import Spec
from emma.stats.figures import Figure, digits

LATEST_LOOKS = 10  # in the display of a Holdout
_CELL = "text-align:left;white-space:pre-wrap;overflow-wrap:break-word;max-width:32em"


class Table(list[list[str]]):
    """Rows of text, of which the first is the header."""

    def text(self) -> str:
        rows = [[printable(cell) for cell in row] for row in self]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)

    def html(self) -> str:
        head, *body = (
            "<tr>" + "".join(f'<{tag} style="{_CELL}">{escape(c)}</{tag}>' for c in row) + "</tr>"
            for row, tag in zip(self, ["th"] + ["td"] * (len(self) - 1), strict=True)
        )
        return (
            f'<table style="margin:0.5em 0;table-layout:auto"><thead>{head}</thead>'
            f"<tbody>{''.join(body)}</tbody></table>"
        )


@dataclass(frozen=True, repr=False)
class Chart:
    svg: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as an SVG file."""
        Path(path).write_text(self.svg, "utf-8")

    def text(self) -> str:
        return ""

    def html(self) -> str:
        # Jupyter takes inline SVG out of a notebook that it does not trust, but keeps an image.
        source = f"data:image/svg+xml;base64,{b64encode(self.svg.encode()).decode()}"
        return f'<img alt="Validation score by attempt" style="max-width:100%" src="{source}">'

    _repr_html_ = html

    def __repr__(self) -> str:
        return "<A chart of score against attempt. Show it in Jupyter, or call .save('chart.svg').>"


class Document:
    """A heading, and then paragraphs, tables and charts."""

    def __init__(self, heading: str, *parts: str | Table | Chart) -> None:
        self._heading, self._parts = heading, parts

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as an HTML page."""
        head = f'<!doctype html><meta charset="utf-8"><title>{escape(self._heading)}</title>'
        style = "<style>body{font-family:sans-serif}td,th{padding:0.2em 0.6em}</style>"
        Path(path).write_text(head + style + self._repr_html_(), "utf-8")

    def __repr__(self) -> str:
        parts = (
            textwrap.fill(printable(part), 100) if isinstance(part, str) else part.text()
            for part in (self._heading, *self._parts)
        )
        return "\n\n".join(filter(None, parts))

    def _repr_html_(self) -> str:
        parts = (f"<p>{escape(p)}</p>" if isinstance(p, str) else p.html() for p in self._parts)
        return _as_output(f"<p><b>{escape(self._heading)}</b></p>{''.join(parts)}")


class History(list[dict[str, Any]]):
    """A dict for each look. `pandas.DataFrame` and `polars.DataFrame` take it as it is."""

    def __init__(self, state: State, *, refused: bool) -> None:
        names, several = list(state.created.terms.spec.secondary), len(state.teams) > 1
        ranks = bool(state.created.terms.split.ranking)
        head = ["Attempt", "Time", "Validation score (95% interval)", *names]
        self.table = Table([["Team"] * several + head + ["Ranking score"] * ranks + ["Note"]])
        for team, number in state.order:
            own = state.teams[team]
            if own.attempts[number - 1].refused and not refused:
                continue
            result, time = own.results[number - 1], own.times[number - 1]
            ranking = ranked.figure if (ranked := own.ranked.get(number)) else None
            also, note = [result.also.get(name) for name in names], own.note(number)
            low, high = result.interval or (None, None)
            row = {"attempt": number, "team": team, "time": time, "score": result.score}
            row |= {"low": low, "high": high, "ranking_score": ranking.score if ranking else None}
            row |= {"reason": result.reason and result.reason.value, "note": note}
            others = {f"also_{n}": f and f.score for n, f in zip(names, also, strict=True)}
            self.append(row | others)
            cells = [str(number), f"{time:%Y-%m-%d %H:%M %Z}", _outcome(result), *map(_score, also)]
            self.table.append([team] * several + cells + [_score(ranking)] * ranks + [note])

    def __repr__(self) -> str:
        return self.table.text()

    def _repr_html_(self) -> str:
        return _as_output(self.table.html())


def chart_of(state: State, team: str) -> Chart | None:
    own, spec = state.team_or_new(team), state.created.terms.spec
    scored = [(past.number, past.figure) for past in own.attempts if past.figure]
    if not scored:
        return None

    def read_points(places: Sequence[int]) -> list[Point]:
        chosen = (scored[place] for place in places)
        return [point(n, figure, n in own.ranked, "") for n, figure in chosen]

    sign = 1 if higher_is_better(spec) else -1
    progress = progress_of([figure.score for _, figure in scored], sign, read_points)
    test = state.tested[team].figure if team in state.tested else None
    return Chart(draw(score_title(spec), progress.points, test))


def overview(state: State, now: datetime, path: Path | None) -> Document:
    parts: list[str | Table | Chart] = []
    for team, own in state.teams.items():
        said = f"{team}: " if len(state.teams) > 1 else ""
        if test := state.tested.get(team):
            said += f"The test score is {_outcome(test)}, for attempt {test.attempt}."
        elif not state.is_closed:
            ranking = rules.ranking_looks_left(state.release, own.state.ranking_looks)
            left = allowance(state.release.policy, own.state.spent, now)
            counts = {"today": left.slots_left, "in all": left.budget_left}
            limits = ", ".join(f"{n:,} {name}" for name, n in counts.items() if n is not None)
            said += f"Looks left: {limits or 'no limit'}. Ranking looks left: {ranking}."
        parts.append(said)
    head, *rows = History(state, refused=False).table
    if rows:
        parts.append(Table([head, *rows[-LATEST_LOOKS:]]))
    if len(rows) > LATEST_LOOKS:
        parts.append(f"These are the latest {LATEST_LOOKS} looks. history() has them all.")
    if len(state.teams) == 1 and (chart := chart_of(state, *state.teams)):
        parts.append(chart)
    parts.append(
        f"Kept in {path}" if path else "A restart forgets these looks. Give path= to keep them."
    )
    reserve = "has been opened" if state.is_closed else "is unopened"
    heading = f"Hold-out: {_looks(len(rows))} so far. The reserve {reserve}."
    return Document(heading, _subject(state.created.terms.spec, len(state.created.split)), *parts)


class ExposureMemo(Document):
    """The exposure memo as a document. `figures` holds the numbers behind the text."""

    def __init__(self, memo: Memo) -> None:
        self.figures = memo
        subject = _subject(memo.terms.spec, memo.rows)
        earlier = f", of which {memo.earlier:,} self-reported" if memo.earlier else ""
        counted = f"{subject} The rows have had {_looks(memo.all_looks)}{earlier}."
        super().__init__("Exposure memo", counted, *_findings(memo))


def _findings(memo: Memo) -> Iterator[str | Table]:
    if (used := memo.used) is None:
        yield "These rows have given no score yet. The memo fills in with the first one."
        return

    def shown(value: float) -> str:
        return digits(value, used.step)

    it = used.exposure
    luck = (
        f"Its likely optimism is {shown(it.likely_optimism)}, which leaves {shown(it.corrected)}."
    )
    yield (
        f"The score to go by is {shown(it.score)}, a {used.kind} score. "
        + (luck if it.likely_optimism else "Nothing was picked on its rows.")
    )
    head = ["Source", "Rows", "Looks", "Score", "Standard error", "Likely optimism", "At most"]
    table = Table([[*head, "Less luck"]])
    for reading in memo.readings:
        it = reading.exposure
        looks = f"{it.earlier:,} + {it.looks:,}" if it.earlier else f"{it.looks:,}"
        values = it.score, it.standard_error, it.likely_optimism, it.most_optimism, it.corrected
        table.append(
            [reading.name, f"{it.rows:,}", looks, *(digits(v, reading.step) for v in values)]
        )
    yield table
    if memo.span:
        yield (
            "Until fresh rows say more, quote the range between the cross-validated estimate and "
            f"that score: {' to '.join(map(shown, memo.span))}. It is no confidence interval."
        )
    if memo.questions:
        table = Table([["Which is nearer the truth", "Gap", "Fresh rows that would settle it"]])
        for question in memo.questions:
            rows = f"about {question.rows:,}" if question.rows else "too close to tell"
            table.append([question.text, shown(question.gap), rows])
        yield from (table, FRESH_ROWS_FORMULA)
    yield memo.method


def _subject(spec: Spec, rows: int) -> str:
    better = "Higher" if higher_is_better(spec) else "Lower"
    return f"{score_title(spec)} on {rows:,} rows. {better} is better."


def _looks(count: int) -> str:
    return f"{count:,} look{'s' * (count != 1)}"


def _outcome(result: Result) -> str:
    if result.figure:
        return result.figure.text
    return {None: "not shown", Reason.UNDEFINED: "undefined"}.get(result.reason, "refused")


def _score(figure: Figure | None) -> str:
    return figure.score_text if figure else ""


def _as_output(html: str) -> str:
    # These classes stop Jupyter from reading the text between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="max-width:60em">{html}</div>'
