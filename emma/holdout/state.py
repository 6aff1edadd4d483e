"""What a `Holdout` knows of its teams. It changes only by applying events, live or from a file."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from html import escape
from typing import Any, Literal

import numpy as np

from emma.data import Predictions
from emma.errors import BadInput, Reason, Refusal
from emma.guard import PastAttempt
from emma.holdout import events
from emma.rules import (
    AttemptState,
    AttemptStatus,
    ReleaseStage,
    ReleaseState,
    TeamProfile,
    TeamState,
)
from emma.scoring import Ranked
from emma.scoring.judging import UNDEFINED
from emma.stats.figures import Figure
from emma.values import Value


class Result(Value, frozen=True, repr_omit_defaults=True):
    """A figure, or the reason why there is none."""

    kind: Literal["validation", "ranking", "board", "test"]
    attempt: int | None  # counted from 1 for each team; None if a cap stopped it
    looks: int  # the team's scored attempts
    ranking_looks: int
    figure: Figure | None = None
    refusal: Refusal | None = None

    @property
    def score(self) -> float | None:
        return self.figure.score if self.figure else None

    @property
    def interval(self) -> tuple[float, float] | None:
        return self.figure.interval if self.figure else None

    @property
    def also(self) -> dict[str, Figure | None]:
        """Each secondary metric's figure, or None where its audit withheld it."""
        return dict(self.figure.also) if self.figure else {}

    @property
    def reason(self) -> Reason | None:
        return self.refusal.reason if self.refusal else None

    @property
    def detail(self) -> str | None:
        return self.refusal.detail if self.refusal else None

    def _repr_html_(self) -> str:
        name = f"Attempt {self.attempt}" if self.attempt else "No attempt"
        if self.figure:
            score, interval = self.figure.score_text, self.figure.interval_text
            said = f"{self.kind} score <b>{score}</b>, with a 95% interval of {interval}."
        else:
            said = escape(self.detail or "no score is shown.")
        for metric, figure in self.also.items():
            said += f" {escape(metric)}: {figure.text if figure else 'withheld or undefined'}."
        return f'<p class="tex2jax_ignore mathjax_ignore">{name}: {said}</p>'


class _Loaded:
    """An attempt's predictions, which are read when they are first needed."""

    def __init__(self, read: Callable[[], Predictions]) -> None:
        self._read = read
        self._values: Predictions | None = None

    def __call__(self) -> Predictions:
        if self._values is None:
            self._values = self._read()
        return self._values


@dataclass(repr=False)
class TeamHistory:
    """One team's attempts. In `state`, an attempt's id is its number."""

    state: TeamState
    attempts: list[PastAttempt] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    times: list[datetime] = field(default_factory=list)
    notes: list[list[str]] = field(default_factory=list)  # a repeat may add one
    by_checksum: dict[int, list[PastAttempt]] = field(default_factory=dict)
    ranked: dict[int, Ranked | None] = field(default_factory=dict)

    def find(self, attempt: object) -> PastAttempt:
        if isinstance(attempt, Result):
            raise BadInput("Give the result's `.attempt`, not the result itself.")
        if not isinstance(attempt, int | np.integer) or not 1 <= attempt <= len(self.attempts):
            raise BadInput(f"There is no attempt {attempt!r}: the last was {len(self.attempts)}.")
        return self.attempts[attempt - 1]

    def note(self, attempt: int) -> str:
        return "\n".join(self.notes[attempt - 1])

    def state_of(self, past: PastAttempt) -> AttemptState:
        return self.state.attempts[str(past.number)]

    def result(
        self, kind: Any, attempt: int | None, figure: Figure | None, refusal: Refusal | None = None
    ) -> Result:
        looks, ranking_looks = len(self.state.spent), self.state.ranking_looks
        return Result(kind, attempt, looks, ranking_looks, figure, refusal)


class State:
    def __init__(self, created: events.Created) -> None:
        self.created = created
        self.release = ReleaseState(ReleaseStage.OPEN, created.terms, created.policy)
        self.policies = [created.policy]  # the last is in force
        self.teams: dict[str, TeamHistory] = {}
        self.order: list[tuple[str, int]] = []  # the team and number of every attempt
        self.tested: dict[str, Result] = {}

    @property
    def is_closed(self) -> bool:
        return self.release.stage is ReleaseStage.CLOSED

    def team(self, name: str) -> TeamHistory:
        if name not in self.teams:
            raise BadInput(f"The team {name!r} has made no attempt.")
        return self.teams[name]

    def team_or_new(self, name: str) -> TeamHistory:
        profile = TeamProfile(name, admitted=self.created.admits_everyone)
        return self.teams.get(name) or TeamHistory(TeamState(profile))

    def apply(self, event: events.Event, load: Callable[[], Predictions]) -> None:
        match event:
            case events.Attempted():
                self._attempted(event, load)
            case events.Noted(team, attempt, note):
                self.teams[team].notes[attempt - 1].append(note)
            case events.Promoted(team, attempt, stored):
                own = self.teams[team]
                ranked = own.ranked[attempt] = Ranked.from_bytes(stored) if stored else None
                state = own.state_of(own.find(attempt))
                own.state.set_promoted(state, True)
                state.ranked_at = len(own.ranked)
                state.ranking_score = ranked.figure.score if ranked else None
            case events.Admitted(team):
                self.teams[team].state.team.admitted = True
            case events.Picked(team, attempt):
                self.teams[team].state.pick = str(attempt)
            case events.PolicyChanged(policy):
                self.policies.append(policy)
                self.release = replace(self.release, policy=policy)
            case events.Closed(finals):
                self.release = replace(self.release, stage=ReleaseStage.CLOSED)
                for team, (attempt, figure) in finals.items():
                    refusal = None if figure else UNDEFINED
                    self.tested[team] = self.teams[team].result("test", attempt, figure, refusal)

    def _attempted(self, event: events.Attempted, load: Callable[[], Predictions]) -> None:
        own = self.teams[event.team] = self.team_or_new(event.team)
        past = PastAttempt(len(own.attempts) + 1, _Loaded(load), event.figure, not event.spent)
        own.attempts.append(past)
        own.by_checksum.setdefault(event.checksum, []).append(past)
        own.times.append(event.at)
        own.notes.append([event.note] if event.note else [])
        self.order.append((event.team, past.number))

        score = event.figure.score if event.figure else None
        attempt = AttemptState(str(past.number), score=score, has_predictions=True)
        own.state.accept(attempt, event.at)
        outcome = outcome_of(event.refusal)
        own.state.settle(attempt, outcome, spent=event.spent, promoted=event.promoted)
        own.results.append(own.result("validation", past.number, event.figure, event.refusal))


def outcome_of(refusal: Refusal | None) -> AttemptStatus:
    return AttemptStatus.REFUSED if refusal else AttemptStatus.SCORED
