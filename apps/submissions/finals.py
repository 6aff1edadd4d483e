"""Which attempt would stand for a team if the release closed now, and why that one."""

from dataclasses import dataclass

from apps.benchmarks.models import Entrant, Release
from apps.submissions.models import Attempt
from apps.submissions.selectors import attempts_of, verdicts
from emma.custody.finals import final_entry


@dataclass(frozen=True)
class Final:
    attempt: Attempt
    why: str


def final_of(release: Release, entrant: Entrant | None) -> Final | None:
    if entrant is None or not release.sealed:
        return None
    own = attempts_of(release, entrant).defer("sketch")
    rows = dict(release.rows.filter(entrant=entrant).values_list("kind", "attempt__uid"))
    if tested := rows.get("test"):
        return Final(own.get(uid=tested), "scored on the reserve")
    pick = own.filter(is_final=True).values_list("uid", flat=True).first()
    best = rows.get("board")
    judged = [] if pick or best else [verdict for _, verdict in verdicts(own)]
    uid = final_entry(
        release.terms.spec, str(pick) if pick else None, str(best) if best else None, judged
    )
    if uid is None:
        return None
    attempt = own.get(uid=uid)
    if pick:
        return Final(attempt, "your team's pick")
    if best:
        return Final(attempt, "by default, as your best ranked attempt")
    basis = "best validation score" if attempt.figure else "latest attempt"
    return Final(attempt, f"by default, as your {basis}")
