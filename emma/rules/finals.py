"""Which of a team's attempts is scored on the reserve. Only scores that it was shown decide."""

from dataclasses import replace
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from emma.errors import Reason, Refusal
from emma.rules.attempts import refuse_if_barred, refuse_if_closed
from emma.rules.board import sort_key
from emma.rules.state import AttemptState, AttemptStatus, ReleaseState, TeamState
from emma.terms import Track

MOST_FINAL_RUNS = 3  # for each team, so that closing takes a bounded time


class Basis(StrEnum):
    """Why an attempt is the final entry."""

    PICK = "pick"
    RANKING = "best ranked attempt"
    VALIDATION = "best validation score"
    LATEST = "latest attempt"


class FinalEntry(NamedTuple):
    attempt: str
    basis: Basis


def refuse_pick(
    release: ReleaseState, state: TeamState, attempt: AttemptState, now: datetime
) -> Refusal | None:
    """A team may pick an attempt that is scored, pending, or refused by the query audit."""
    if refusal := refuse_if_closed(release, now) or refuse_if_barred(state):
        return refusal
    if attempt.status is AttemptStatus.PENDING:
        allowed = release.version >= 2
    else:
        allowed = attempt.has_predictions and attempt.status is not AttemptStatus.FAILED
    if not allowed:
        detail = f"This attempt is {attempt.status}, so it cannot be the final entry."
        return Refusal(Reason.STATUS, detail)
    return None


def standing_pick(state: TeamState) -> str | None:
    """The team's pick, unless that attempt turned out to have no predictions to score."""
    attempt = state.attempts.get(state.pick or "")
    usable = attempt and (attempt.has_predictions or attempt.status is AttemptStatus.PENDING)
    return state.pick if usable else None


def final_entry(release: ReleaseState, state: TeamState) -> FinalEntry | None:
    """The attempt that is scored on the reserve. A team that is not admitted has none."""
    return chosen_entry(release, state) if state.team.admitted else None


def entries_to_run(release: ReleaseState, state: TeamState) -> list[str]:
    """Return the team's final entry, then the fallbacks to try if its code fails at close.

    Each fallback is what the final entry would be without the attempts before it in the list. Only
    the code track has fallbacks.
    """
    takes_code = release.terms is not None and release.terms.track is Track.CODE
    entries: list[str] = []
    while entry := final_entry(release, state):
        entries.append(entry.attempt)
        if not takes_code or len(entries) == MOST_FINAL_RUNS:
            break
        others = {name: each for name, each in state.attempts.items() if name != entry.attempt}
        state = replace(state, attempts=others)
    return entries


def chosen_entry(release: ReleaseState, state: TeamState) -> FinalEntry | None:
    """The team's pick, or else its best attempt by the scores that it was shown.

    Scores from different rows cannot be compared. So ranking scores decide among the ranked
    attempts, as they do on the board. The winner then gives way to an unranked attempt that has a
    better validation score, which is the one figure that both have. Ties go to the ranked attempt,
    and then to the earlier one.
    """
    if state.team.withdrawn:
        return None
    if pick := standing_pick(state):
        return FinalEntry(pick, Basis.PICK)
    if release.terms is None:
        return None
    spec = release.terms.spec
    in_time = (each for each in state.attempts.values() if not each.late)
    judged = [each for each in in_time if each.has_predictions and each.spent_at]
    ranked = [each for each in state.ranked() if each.ranking_score is not None]
    best_ranked = min(ranked, key=lambda each: sort_key(spec, each.ranking_score), default=None)

    candidates = [best_ranked] if best_ranked else []
    if not best_ranked or release.version >= 2:
        unranked = (each for each in judged if each.ranking_score is None)
        candidates += [each for each in unranked if each.score is not None]
    if candidates:
        best = min(candidates, key=lambda each: sort_key(spec, each.score))
        return FinalEntry(best.id, Basis.RANKING if best is best_ranked else Basis.VALIDATION)
    # Nothing has a score, but the reserve may still give one: it has more rows.
    return FinalEntry(judged[-1].id, Basis.LATEST) if judged else None
