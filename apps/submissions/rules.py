"""Who may see an attempt, read its file or act on it. The contest's rules are in `emma.rules`."""

from django.db.models import QuerySet

from apps.accounts.access import Visitor
from apps.accounts.models import User
from apps.benchmarks.models import Entrant
from apps.benchmarks.people import overseers_of
from apps.benchmarks.rules import oversees, speaks_for
from apps.benchmarks.selectors import merges_in
from apps.preregistration.selectors import stewards_of
from apps.submissions.models import Attempt
from emma.ledger.events.attempts import AttemptAccepted


def owns(user: Visitor, attempt: Attempt) -> bool:
    return speaks_for(user, attempt.entrant)


def may_read_file(user: Visitor, attempt: Attempt) -> bool:
    """Return whether the user's team sent the file. A team that was merged in later may not."""
    if not owns(user, attempt):
        return False
    if not attempt.entrant.absorbed.exists():
        return True
    sent = attempt.accepted_entry
    assert isinstance(sent.event, AttemptAccepted)
    family = {sent.event.team}
    for entry, merge in reversed(merges_in(attempt.release.benchmark)):
        if entry.index < sent.index and merge.into in family:
            family.add(merge.team)
    entrants = attempt.release.benchmark.entrants
    return entrants.filter(uid__in=family, team__members=user.pk).exists()


def may_rule_on(user: Visitor, attempt: Attempt) -> bool:
    """Return whether the user may decide an appeal about this attempt.

    The co-steward does. With none, an operator does, but never for the operator's team, a baseline
    or an attempt that they sent.
    """
    return judges_of(attempt).filter(pk=user.pk or 0).exists()


def judges_of(attempt: Attempt) -> QuerySet[User]:
    benchmark = attempt.release.benchmark
    if (stewards := stewards_of(benchmark)) or attempt.entrant.kind != Entrant.Kind.TEAM:
        return stewards
    return overseers_of(benchmark).exclude(pk=attempt.sender_id or 0)


def may_follow(user: Visitor, attempt: Attempt) -> bool:
    return owns(user, attempt) or oversees(user, attempt.release.benchmark)
