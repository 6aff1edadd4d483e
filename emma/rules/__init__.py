"""The rulebook: what a team may do on a release, and what follows from it.

Each rule is a pure function of a `ReleaseState` and a `TeamState`. The callers differ only in where
these come from: the server reads its tables, the verifier and the co-steward replay their copies of
the log, and `Holdout` keeps them in memory. Each `refuse_...` returns None for what it allows.
"""

from emma.rules.admission import ranked_on_admission, refuse_admission
from emma.rules.attempts import (
    GRACE,
    holds_ranking_look,
    ranking_looks_left,
    refuse_attempt,
    refuse_if_closed,
    refuse_promotion,
    refuse_upheld_appeal,
)
from emma.rules.board import (
    RescoreCause,
    has_rank,
    operator_knows_labels,
    rescoring_round,
    shared_ranks,
    sort_key,
)
from emma.rules.finals import (
    Basis,
    FinalEntry,
    chosen_entry,
    entries_to_run,
    final_entry,
    refuse_pick,
)
from emma.rules.late import refuse_if_not_late, refuse_late_attempt, refuse_late_scoring
from emma.rules.merging import merged_pick, refuse_merge
from emma.rules.state import (
    VERSION,
    AttemptState,
    AttemptStatus,
    ReleaseStage,
    ReleaseState,
    TeamKind,
    TeamProfile,
    TeamState,
    should_adopt_rules,
)

__all__ = [
    "GRACE",
    "VERSION",
    "AttemptState",
    "AttemptStatus",
    "Basis",
    "FinalEntry",
    "ReleaseStage",
    "ReleaseState",
    "RescoreCause",
    "TeamKind",
    "TeamProfile",
    "TeamState",
    "chosen_entry",
    "entries_to_run",
    "final_entry",
    "has_rank",
    "holds_ranking_look",
    "merged_pick",
    "operator_knows_labels",
    "ranked_on_admission",
    "ranking_looks_left",
    "refuse_admission",
    "refuse_attempt",
    "refuse_if_closed",
    "refuse_if_not_late",
    "refuse_late_attempt",
    "refuse_late_scoring",
    "refuse_merge",
    "refuse_pick",
    "refuse_promotion",
    "refuse_upheld_appeal",
    "rescoring_round",
    "shared_ranks",
    "should_adopt_rules",
    "sort_key",
]
