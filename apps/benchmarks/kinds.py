"""The two kinds of benchmark, competition and hold-out, each defined by a set of properties.

Code and templates ask for the property that they depend on, such as `benchmark.kind.has_board`, and
never for the kind itself. A benchmark's kind is fixed when it is created.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class BenchmarkKind:
    # Teams are ranked on a board, beside baselines. Each has a page, and rows can be re-scored.
    has_board: bool
    # Teams may file pre-registrations, and the operator's own team must.
    takes_registrations: bool
    # Everyone who is admitted joins one team, and so shares its budget and its final entry.
    has_one_team: bool
    # Only those who take part know that it exists, and the operator cannot change that.
    always_private: bool
    # Each look records the decision that it informs, and the Looks page lists them all.
    records_decisions: bool
    # The reserve answers "ship" or "stop", by a rule that is sealed with the release.
    gives_verdict: bool
    # The name of the address that shows its results.
    results_page: str


# A public challenge or a standing benchmark.
COMPETITION = BenchmarkKind(
    has_board=True,
    takes_registrations=True,
    has_one_team=False,
    always_private=False,
    records_decisions=False,
    gives_verdict=False,
    results_page="board",
)

# A team lead's own test set.
HOLDOUT = BenchmarkKind(
    has_board=False,
    takes_registrations=False,
    has_one_team=True,
    always_private=True,
    records_decisions=True,
    gives_verdict=True,
    results_page="holdout",
)
