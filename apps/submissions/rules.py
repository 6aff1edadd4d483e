"""Who may see an attempt, read its file or act on it. The contest's rules are in `emma.rules`."""

from apps.accounts.access import Visitor
from apps.benchmarks.rules import oversees, speaks_for
from apps.submissions.models import Attempt
from emma.ledger.entries import event_type
from emma.ledger.events.attempts import AttemptAccepted
from emma.ledger.events.governance import TeamsMerged


def owns(user: Visitor, attempt: Attempt) -> bool:
    return speaks_for(user, attempt.entrant)


def may_read_file(user: Visitor, attempt: Attempt) -> bool:
    """Allow only those whose team sent the file, not a team that was merged with it later."""
    if not owns(user, attempt):
        return False
    if not attempt.entrant.absorbed.exists():
        return True
    sent = attempt.accepted_entry
    assert isinstance(sent.event, AttemptAccepted)
    family = {sent.event.team}
    merges = sent.log.entries.filter(type=event_type(TeamsMerged), index__lt=sent.index)
    for entry in merges.order_by("-index"):
        if isinstance(merge := entry.event, TeamsMerged) and merge.into in family:
            family.add(merge.team)
    entrants = attempt.release.benchmark.entrants
    return entrants.filter(uid__in=family, team__members=user.pk).exists()


def may_follow(user: Visitor, attempt: Attempt) -> bool:
    return owns(user, attempt) or oversees(user, attempt.release.benchmark)
