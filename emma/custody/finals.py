"""Which attempt stands for a team at close. It rests on disclosed figures only."""

from collections.abc import Sequence

from emma.errors import Reason
from emma.ledger.events.attempts import AttemptJudged
from emma.metrics import higher_is_better
from emma.spec import Spec


def may_be_final(verdict: AttemptJudged) -> bool:
    """A file that the query audit refused may; a model that gave no predictions cannot."""
    return verdict.refusal is None or verdict.refusal.reason is not Reason.MODEL


def default_final(spec: Spec, verdicts: Sequence[AttemptJudged]) -> str | None:
    """For a team with no pick and no ranked attempt: its best validation score, else its latest."""
    figures = {verdict.attempt: verdict.figure.score for verdict in verdicts if verdict.figure}
    if figures:
        return (max if higher_is_better(spec) else min)(figures, key=figures.__getitem__)
    # Where the feedback part could not score an attempt, the larger reserve may.
    spent = [verdict.attempt for verdict in verdicts if verdict.spent and may_be_final(verdict)]
    return spent[-1] if spent else None
