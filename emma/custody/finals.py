"""Which attempt stands for a team at close. It rests on disclosed figures only."""

from collections.abc import Sequence

from emma.ledger.events.attempts import AttemptJudged, may_be_final
from emma.metrics import higher_is_better
from emma.spec import Spec


def final_entry(
    spec: Spec, pick: str | None, best_ranked: str | None, verdicts: Sequence[AttemptJudged]
) -> str | None:
    """The team's pick, its best ranked attempt, its best validation score, or else its latest."""
    if attempt := pick or best_ranked:
        return attempt
    figures = {verdict.attempt: verdict.figure.score for verdict in verdicts if verdict.figure}
    if figures:
        return (max if higher_is_better(spec) else min)(figures, key=figures.__getitem__)
    # Where the feedback part could not score an attempt, the larger reserve may.
    spent = [verdict.attempt for verdict in verdicts if verdict.spent and may_be_final(verdict)]
    return spent[-1] if spent else None
