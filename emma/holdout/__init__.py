"""`Holdout`: the server's rules, query audit and scoring in a notebook, in memory or in a file."""

import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from functools import partial
from typing import Any

import numpy as np
from msgspec.structs import replace

from emma import metrics, rules
from emma.answers.functions import OwnFunctions, behaviour
from emma.data import Labels, Predictions, checksum
from emma.errors import BadInput, Reason
from emma.formats.arrays import from_arrays, own_index, pandas_index, predictions_from_array
from emma.holdout import display, events, matching
from emma.holdout.file import LooksFile
from emma.holdout.state import Result, State, outcome_of
from emma.holdout.tuning import ADVICE, LoopWatch, TuningWarning
from emma.metrics.calling import Function
from emma.reports.memo import Memo
from emma.scoring import HoldoutScorer
from emma.scoring.judging import UNDEFINED, audit_and_score
from emma.secret import derive, new_secret, salted_digest
from emma.spec import SOLE_TASK, Spec
from emma.stats.split import draw_split
from emma.terms import Part, Policy, SplitPlan, Terms

__all__ = ["Holdout", "Result", "TuningWarning"]

LONGEST_NOTE = 10_000
_THREE_PARTS = SplitPlan()
_RESERVE_IS_OPEN = (
    "This hold-out is closed: `close()` has opened the reserve, so no new predictions are scored. "
    "Another test score needs new rows."
)
# Threads take turns. It is not the Holdout's own, since a lock cannot be pickled.
_THREADS = threading.RLock()


class Holdout:
    """A held-out set that counts its looks, audits them, and keeps a reserve for the end.

    `metric` is a name, a function of labels and predictions, or a scikit-learn scorer.
    With `path`, the split and every look are kept in that file, which processes may share.
    `seed` fixes the secret, and so the split. `options` are those of the task, such as `match`.
    With `admits_everyone=False`, a team is ranked and tested only after `admit`, as on a server.
    Mistakes in the input raise `BadInput` and spend nothing; refusals are returned.
    """

    def __init__(
        self,
        labels: Any,
        metric: str | Function = "accuracy",
        policy: Policy | None = None,
        *,
        path: str | os.PathLike[str] | None = None,
        answer: str | None = None,
        higher_is_better: bool | None = None,
        also: str | Function | Sequence[str | Function] = (),
        groups: Any = None,
        weights: Any = None,
        classes: Sequence[object] | None = None,
        split: SplitPlan | tuple[float, float, float] = _THREE_PARTS,
        seed: int | str | None = None,
        admits_everyone: bool = True,
        clock: Callable[[], datetime] = partial(datetime.now, UTC),  # noqa: B008
        **options: str,
    ) -> None:
        if isinstance(classes, str):
            raise BadInput("Give the classes as a list, not as one string.")
        if not isinstance(policy, Policy | None):
            raise BadInput("Give the policy as a `Policy`, and a file's name as `path=`.")
        split = split if isinstance(split, SplitPlan) else SplitPlan(*split)
        if split.by_time:
            raise BadInput("A Holdout has no time column, so it cannot be split by time.")
        own = self._functions = OwnFunctions(labels, classes, weighted=weights is not None)
        also = [also] if isinstance(also, str) or callable(also) else also
        name, others = own.name(metric, answer, higher_is_better, also)
        with metrics.adding(own.metrics):
            spec, held = from_arrays(
                labels, name, own.classes, groups, options, answer, weights, others
            )
        terms = Terms(spec, split, (policy or Policy()).ranking_looks)
        seeded = None if seed is None else derive(str(seed).encode(), "holdout")
        self._rows, self._index, self._clock = len(held), pandas_index(labels), clock
        self._loops = LoopWatch()
        self._file = None if path is None else LooksFile(path)
        self._is_stale = True  # whether the state must be built again from the file's first event
        with self._turn():
            if self._is_stale:  # there were no events
                self._create(terms, policy or Policy(), admits_everyone, held, seeded)
            else:
                self._check_same(terms, policy, admits_everyone, held, seeded)
                self._scorer = self._scorer_for(held)

    def submit(self, predictions: Any, team: str = "team", *, note: str | None = None) -> Result:
        """Spend an attempt for a validation score. A team's first scored attempt is also ranked."""
        note = "" if note is None else note
        _check_text(note, "note")
        if self._file:
            _check_text(team, "team's name")
        with self._turn():
            terms, release = self._state.created.terms, self._state.release
            values = self._read(predictions)
            own, now = self._state.team_or_new(team), self._clock()
            key = checksum(values[SOLE_TASK])
            for twin in own.by_checksum.get(key, ()):
                if not twin.refused and np.array_equal(twin.load()[SOLE_TASK], values[SOLE_TASK]):
                    if note and note not in own.notes[twin.number - 1]:
                        self._record(events.Noted(team, twin.number, note))
                    return own.results[twin.number - 1]
            self._loops.before_look(team)
            if refusal := rules.refuse_attempt(release, own.state, now):
                is_closed = refusal.reason is Reason.CLOSED
                detail = _RESERVE_IS_OPEN if is_closed else f"{refusal.detail} {ADVICE}"
                return own.result("validation", None, None, replace(refusal, detail=detail))

            self._functions.take_error()
            figure, refusal = audit_and_score(terms, self._scorer, values, own.attempts)
            if refusal is UNDEFINED:
                self._raise_own_error()
            spent, number = refusal in (None, UNDEFINED), len(own.attempts) + 1
            attempt = rules.AttemptState(str(number))
            promoted = rules.holds_ranking_look(release, own.state, attempt, outcome_of(refusal))
            event = events.Attempted(team, now, key, spent, promoted, figure, refusal, note)
            ranking = self._ranking(team, number, values) if promoted else None
            self._record(event, values)
            if ranking:
                self._record(ranking)
            return self._state.teams[team].results[-1]

    def admit(self, team: str) -> None:
        """Admit a team that has made an attempt, and rank its best one so far."""
        with self._turn():
            own, release = self._state.team(team), self._state.release
            if own.state.team.admitted:
                return
            if refusal := rules.refuse_admission(own.state.team, [release.stage]):
                raise BadInput(refusal.detail)
            self._record(events.Admitted(team))
            if best := rules.ranked_on_admission(release, own.state):
                self._promote(int(best), team)

    def promote(self, attempt: int | None, team: str = "team") -> Result:
        """Spend a ranking look on a scored attempt. Free if it is already ranked."""
        if not self._state.created.terms.split.ranking:
            raise BadInput("This Holdout has no ranking part, so there is nothing to promote to.")
        with self._turn():
            return self._promote(attempt, team)

    def standing(self, team: str = "team") -> Result:
        """Return the team's board score or, after close, its test score."""
        with self._turn(writing=False):
            own = self._state.team(team)
            if team in self._state.tested:
                return self._state.tested[team]
            ranked = {number: look for number, look in own.ranked.items() if look}
            if not ranked:
                return own.result("board", None, None)
            best, figure = self._scorer.board(list(ranked.values()))
            return own.result("board", list(ranked)[best], figure)

    def pick_final(self, attempt: int | None, team: str = "team") -> None:
        """Choose the attempt to score on the reserve, even one that the query audit refused."""
        with self._turn():
            own, release = self._state.team(team), self._state.release
            past = own.find(attempt)
            if own.state.pick == str(past.number):
                return
            if refusal := rules.refuse_pick(release, own.state, own.state_of(past), self._clock()):
                raise BadInput(refusal.detail)
            self._record(events.Picked(team, past.number))

    def close(self) -> dict[str, Result]:
        """Score each team's final entry on the reserve. Asking again gives the same answer."""
        with self._turn():
            if self._file and not self._state.teams and not self._state.is_closed:
                raise BadInput("Nothing has been submitted yet, so the reserve stays unopened.")
            if not self._state.is_closed:
                finals = {}
                for team, own in self._state.teams.items():
                    if final := rules.final_entry(self._state.release, own.state):
                        past = own.find(int(final.attempt))
                        self._functions.take_error()
                        if not (figure := self._scorer.test(past.load())):
                            self._raise_own_error()
                        finals[team] = past.number, figure
                self._record(events.Closed(finals))
            return dict(self._state.tested)

    def change_policy(self, policy: Policy) -> None:
        """Change the daily cap or the budget. The looks so far still count."""
        with self._turn():
            if policy.ranking_looks != (fixed := self._state.created.terms.ranking_looks):
                raise BadInput(f"The number of ranking looks is fixed. Give ranking_looks={fixed}.")
            if policy != self._state.release.policy:
                self._record(events.PolicyChanged(policy))

    def history(self, *, refused: bool = False) -> display.History:
        """One row for each look, oldest first. `refused` adds what the query audit stopped."""
        with self._turn(writing=False):
            return display.History(self._state, refused=refused)

    def chart(self, team: str = "team") -> display.Chart:
        """The team's validation scores by attempt, beside what luck alone would give."""
        with self._turn(writing=False):
            if not (chart := display.chart_of(self._state, team)):
                raise BadInput(f"The team {team!r} has no validation score to draw yet.")
            return chart

    def memo(
        self, team: str = "team", *, estimate: float | None = None, earlier_looks: int = 0
    ) -> display.ExposureMemo:
        """How much luck the best score may hold, and how many fresh rows would settle it.

        `estimate` comes from cross-validation. `earlier_looks` were taken at the same rows without
        this Holdout. Every team's looks count; `team` says whose test score is meant.
        """
        if estimate is not None and not math.isfinite(estimate):
            raise BadInput(f"The estimate must be a finite number, not {estimate}.")
        if not isinstance(earlier_looks, int | np.integer) or earlier_looks < 0:
            raise BadInput("Give `earlier_looks` as a whole number, zero or more.")
        with self._turn(writing=False):
            state, created = self._state, self._state.created
            low, high = metrics.score_bounds(created.terms.spec)
            if estimate is not None and not low <= estimate <= high:
                raise BadInput(
                    f"{metrics.score_title(created.terms.spec)} cannot be {estimate:g}. Give the "
                    "estimate on the metric's own scale: 0.78 for 78%, and without the minus sign "
                    "of a `neg_` scorer."
                )
            if state.tested:
                state.team(team)
            figures = [p.figure for own in state.teams.values() for p in own.attempts if p.figure]
            pick = max if metrics.higher_is_better(created.terms.spec) else min
            memo = Memo(
                created.terms,
                self._rows,
                [created.split.count(part) for part in Part],
                looks=sum(len(own.state.spent) for own in state.teams.values()),
                best=pick(figures, key=lambda figure: figure.score) if figures else None,
                final=state.tested[team].figure if team in state.tested else None,
                final_kind="validation" if earlier_looks else "test",
                self_reported=int(earlier_looks),
                estimate=estimate,
            )
            return display.ExposureMemo(memo)

    def __repr__(self) -> str:
        return repr(self._overview())

    def _repr_html_(self) -> str:
        return self._overview()._repr_html_()

    def _overview(self) -> display.Document:
        with self._turn(writing=False):
            path = self._file.path if self._file else None
            return display.overview(self._state, self._clock(), path)

    @contextmanager
    def _turn(self, *, writing: bool = True) -> Iterator[None]:
        """Lock out other threads and processes, and then apply the events that they have added.

        Pass `writing=False` if the block only reads.
        """
        with _THREADS, metrics.adding(self._functions.metrics):
            try:
                with self._file.locked(writing=writing) if self._file else nullcontext():
                    for event, load in (
                        self._file.read(from_start=self._is_stale) if self._file else ()
                    ):
                        self._apply(event, load)
                    yield
            except BaseException:
                # The file has kept nothing of this turn, so neither may the state.
                self._is_stale = self._file is not None
                raise

    def _read(self, predictions: Any) -> Predictions:
        spec = self._state.created.terms.spec
        try:
            return predictions_from_array(predictions, spec, self._rows, self._index)
        except BadInput as error:
            if self._functions.remedy:
                error.add_note(self._functions.remedy)
            raise

    def _raise_own_error(self) -> None:
        """Raise `BadInput` if the user's metric function raised, so that no attempt is spent."""
        if error := self._functions.take_error():
            raise BadInput(f"The metric raised {error!r:.300}. Nothing was spent.") from error

    def _digests(self, spec: Spec, held: Labels, secret: bytes) -> dict[str, str]:
        digests = matching.row_digests(held, own_index(self._index), secret)
        if self._functions.metrics:
            digests["functions"] = salted_digest(secret, behaviour(spec, held).encode())
        return digests

    def _record(self, event: events.Event, predictions: Predictions | None = None) -> None:
        if self._file:
            self._file.add(event, predictions)
        self._apply(event, partial(dict, predictions or {}))

    def _apply(self, event: events.Event, load: Callable[[], Predictions]) -> None:
        if isinstance(event, events.Created):
            self._state, self._is_stale = State(event), False
        else:
            self._state.apply(event, load)

    def _create(
        self, terms: Terms, policy: Policy, admits: bool, held: Labels, seeded: bytes | None
    ) -> None:
        secret = seeded or new_secret()
        parts = draw_split(terms.spec, held, terms.split, secret).astype(np.int8)
        self._scorer = HoldoutScorer(terms, held, parts, secret)
        # Only a later process needs these two, and they take time.
        floor = float(self._scorer.floor) if self._file else 0.0
        digests = self._digests(terms.spec, held, secret) if self._file else {}
        self._record(
            events.Created(terms, policy, bool(admits), secret, parts.tobytes(), floor, digests)
        )

    def _check_same(
        self, terms: Terms, policy: Policy | None, admits: bool, held: Labels, seeded: bytes | None
    ) -> None:
        assert self._file is not None
        stored = self._state.created
        digests = self._digests(terms.spec, held, stored.secret)
        causes = [
            *matching.other_terms(stored.terms, terms),
            *matching.other_policy(self._state.policies, policy),
        ]
        if len(stored.split) != len(held):
            causes = [f"It was made with other labels: {len(stored.split):,}, not {len(held):,}."]
        elif matching.reads_alike(stored.terms, terms):
            causes += matching.other_rows(stored.digests, digests)
        if seeded not in (None, stored.secret):
            causes.append("It was not made with this `seed`. Leave the seed out.")
        if bool(admits) != stored.admits_everyone:
            causes.append(f"It was made with admits_everyone={stored.admits_everyone}.")
        if not causes and stored.digests.get("functions") != digests.get("functions"):
            causes.append(matching.OTHER_FUNCTION)
        if causes:
            remedy = "give another path" if self._state.teams else "delete it: it has no looks yet"
            raise BadInput(
                f"{self._file.path} belongs to another hold-out. {' '.join(causes)} "
                f"For a different hold-out, {remedy}."
            )

    def _scorer_for(self, held: Labels) -> HoldoutScorer:
        made = self._state.created
        parts = np.frombuffer(made.split, np.int8)
        return HoldoutScorer(made.terms, held, parts, made.secret, floor=made.floor)

    def _promote(self, attempt: int | None, team: str) -> Result:
        own = self._state.team(team)
        past = own.find(attempt)
        if past.number not in own.ranked:
            state, release = own.state_of(past), self._state.release
            if refusal := rules.refuse_promotion(release, own.state, state, self._clock()):
                # Say why the attempt has no score.
                if refusal.reason is Reason.STATUS and own.state.team.admitted:
                    refusal = replace(refusal, reason=own.results[past.number - 1].reason)
                return own.result("ranking", past.number, None, refusal)
            self._record(self._ranking(team, past.number, past.load()))
        if ranked := own.ranked[past.number]:
            return own.result("ranking", past.number, ranked.figure)
        return own.result("ranking", past.number, None, UNDEFINED)

    def _ranking(self, team: str, attempt: int, predictions: Predictions) -> events.Promoted:
        ranked = self._scorer.rank(predictions)
        return events.Promoted(team, attempt, ranked.to_bytes() if ranked else None)


def _check_text(text: object, role: str) -> None:
    if not isinstance(text, str):
        raise BadInput(f"Give the {role} as text, not as {type(text).__name__}.")
    if len(text) > LONGEST_NOTE:
        raise BadInput(f"The {role} is longer than {LONGEST_NOTE:,} characters. Shorten it.")
    if text.encode(errors="replace").decode() != text:
        raise BadInput(f"The {role} holds a character that is not valid Unicode.")
