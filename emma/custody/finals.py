"""Which attempt stands for a team at close. It rests on disclosed figures only."""

from collections.abc import Sequence

from emma.ledger.events.attempts import AttemptJudged, may_be_final
from emma.scoring.judging import default_entry
from emma.spec import Spec


def final_entry(
    spec: Spec, pick: str | None, best_ranked: str | None, verdicts: Sequence[AttemptJudged]
) -> str | None:
    """The team's pick, its best ranked attempt, its best validation score, or else its latest."""
    spent = {v.attempt: v.figure for v in verdicts if v.spent and may_be_final(v)}
    return pick or best_ranked or default_entry(spec, spent)
